package prompts

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Spec says where some of a prompt lives: in a whole file, a marked region of
// one, or the strings at a key of a YAML, JSON or TOML file or of front matter.
type Spec struct {
	// File is relative to the root that the Source is given.
	File string
	// Region is the NAME between the lines with "promptopt:begin NAME" and "promptopt:end".
	Region string
	// Key is a path such as agent.system or [*].function.description.
	Key string
}

// find returns the slots that the spec names in f.
func (spec Spec) find(f file) ([]slot, error) {
	slots, err := spec.findByKind(f)
	for i := range slots {
		slots[i].spec = spec
	}
	return slots, err
}

// findByKind offers a file as plain text only if no edit to it can be code.
func (spec Spec) findByKind(f file) ([]slot, error) {
	ext := strings.ToLower(path.Ext(f.name))
	lang := languageOf(ext)
	switch {
	case spec.Key != "" && (spec.Region != "" || lang != nil):
		return nil, fmt.Errorf("%s: `key` is for YAML, JSON and TOML files and for front matter, and goes without `region`", f.name)
	case spec.Key != "":
		return findKey(f, spec.Key)
	case isDataFile(f.name):
		return nil, fmt.Errorf("%s: only the strings in this file can be edited; name them, as in `{file: %[1]s, key: agent.system}`, or rename the file to .txt if the model reads all of it", f.name)
	case lang != nil && spec.Region != "":
		return findLiterals(f, spec.Region, lang)
	case lang != nil:
		return nil, fmt.Errorf("%s: this is source code, which is never edited whole; put the comment lines `%[2]s promptopt:begin system` and `%[2]s promptopt:end` around the prompt's string, and write `{file: %[1]s, region: system}` under `prompt`", f.name, lang.comment)
	case strings.HasPrefix(f.text, "#!/") || slices.Contains(strings.Fields(otherCode), ext):
		return nil, fmt.Errorf("%s: strings can be edited safely only in Python, JavaScript, TypeScript, Go, YAML, JSON and TOML files; move the prompt to a text file that the program reads", f.name)
	case spec.Region != "":
		return findTextRegion(f, spec.Region)
	}
	return []slot{textSlot(f, f.name, 0, len(f.text))}, nil
}

const otherCode = `.astro .bash .bat .c .cc .clj .cmd .cpp .cs .dart .erl .ex .exs .fs .groovy .h .hcl .hpp .hs
	.ipynb .java .jl .json5 .jsonc .jsonl .kt .kts .lua .m .ml .nix .php .pl .ps1 .r .rb .rs .scala .sh .sql
	.svelte .swift .tf .vue .zig .zsh`
