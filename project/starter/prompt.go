package starter

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/prompts"
)

// promptNames are the files that are plainly a prompt, likeliest first.
var promptNames = []string{
	"system.md", "system.txt", "system_prompt.md", "system_prompt.txt", "system-prompt.md", "system-prompt.txt", "prompt.md", "prompt.txt",
	"prompts/system.md", "prompts/system.txt", "prompts/system_prompt.md", "prompts/system_prompt.txt",
}

// choosePrompt returns the file that holds the project's prompt, or "" if a
// starter may stand in. None may beside a suite, which would never read it.
func (f folder) choosePrompt(given string, tests foundSuite) (string, error) {
	if given != "" {
		if !f.exists(given) {
			return "", badinput.Errorf("--prompt: %s does not exist", f.path(given))
		}
		return given, nil
	}
	if i := slices.IndexFunc(promptNames, f.exists); i >= 0 {
		return promptNames[i], nil
	}
	ready, unmarked := f.likelyPrompts()
	switch {
	case len(ready) == 1:
		return ready[0], nil
	case len(ready) == 0 && tests.runner == "":
		return "", nil
	}
	message := "cannot tell which file holds the prompt, so nothing was written; name it with `--prompt FILE`"
	if tests.runner != "" {
		message = fmt.Sprintf("found a %s suite, but %s, or pass `--starter` for an example", tests.runner, message)
	}
	if likely := slices.Concat(ready, unmarked); len(likely) > 0 {
		message += ". Likely files:\n  " + strings.Join(likely[:min(len(likely), 10)], "\n  ")
	}
	return "", badinput.Errorf("%s", message)
}

// likelyPrompts returns the files near the top of the project that could be
// its prompt as they stand, and the source files that seem to hold one unmarked.
func (f folder) likelyPrompts() (ready, unmarked []string) {
	const deepest = 4 // folders
	foreign := regexp.MustCompile(`(?i)^(\..+|node_modules|vendor|venv|site-packages|dist|build|docs?|examples?|testdata|(tests?|evals?)([_.].*)?|readme\..*)$|[_.]test\.`)
	textPrompt := regexp.MustCompile(`(?i)((^|/)prompts?/.*|(^|[/_.-])prompt)\.(md|txt|j2|jinja2?|tmpl|prompt)$`)
	mention := regexp.MustCompile(`(?i)system_?(prompt|message|instruction)|role\W+system\b`)
	_ = fs.WalkDir(os.DirFS(string(f)), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil: // what cannot be read is no prompt
		case d.IsDir() && (foreign.MatchString(d.Name()) || strings.Count(name, "/") >= deepest):
			return fs.SkipDir
		case !d.Type().IsRegular() || foreign.MatchString(d.Name()):
		case textPrompt.MatchString(name):
			ready = append(ready, name)
		case slices.Contains([]string{".py", ".js", ".mjs", ".jsx", ".ts", ".mts", ".tsx", ".go"}, path.Ext(name)):
			if code, _ := os.ReadFile(f.path(name)); len(prompts.Regions(string(code))) > 0 {
				ready = append(ready, name)
			} else if mention.Match(code) {
				unmarked = append(unmarked, name)
			}
		}
		return nil
	})
	return ready, unmarked
}

// promptSetting returns the config's `prompt` for a file: its regions, if it has any.
func (f folder) promptSetting(file string) string {
	text, _ := os.ReadFile(f.path(file)) // reading the prompt reports on it
	name := scalar(filepath.ToSlash(file))
	var specs []string
	for _, region := range prompts.Regions(string(text)) {
		specs = append(specs, fmt.Sprintf("{file: %s, region: %s}", name, scalar(region)))
	}
	switch len(specs) {
	case 0:
		return name
	case 1:
		return specs[0]
	}
	return "[" + strings.Join(specs, ", ") + "]"
}
