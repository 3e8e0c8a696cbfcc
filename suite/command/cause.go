package command

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
)

// refusal is the error for a suite that may not read a part, with the causes that can be found.
func (p *proof) refusal(ctx context.Context, finding string, part prompts.Part) error {
	var causes []string
	err := p.copies.with(ctx, p.marked, func(b *workCopy) error {
		phrase := phraseOf(part.Text)
		causes = slices.Concat([]string{p.wrongFile(b)}, p.overrides(b, phrase), p.staleFiles(b, phrase))
		return nil
	})
	causes = append(causes, "An editable install, or a path in the code, may lead to your own tree and not to the scratch copy. "+
		"Put the package first on the path, as with `env: {PYTHONPATH: src}`, or keep the virtual environment in the project.")
	return cmp.Or(err, fmt.Errorf("%s: %s. What may cause it:\n- %s", p.Where, finding, strings.Join(causes, "\n- ")))
}

// wrongFile is the likeliest cause. It names the text files that the agent did send.
func (p *proof) wrongFile(b *workCopy) string {
	cause := fmt.Sprintf("`prompt` names %s, which may not be the file that the agent reads.", strings.Join(p.copies.source.Files(), ", "))
	if p.heard == "" {
		return cause
	}
	sent := p.files(b, func(name, text string) bool {
		if !slices.Contains([]string{".md", ".txt"}, filepath.Ext(name)) {
			return false
		}
		phrase := phraseOf(text)
		return phrase != "" && strings.Contains(p.heard, phrase)
	})
	if len(sent) > 0 {
		cause += " Its requests hold text from " + strings.Join(sent, ", ") + "."
	}
	return cause
}

// overrides never quotes a value, which may be a secret.
func (p *proof) overrides(b *workCopy, phrase string) (causes []string) {
	suggestive := regexp.MustCompile(`(?i)SYSTEM_(PROMPT|MD|MESSAGE)|PROMPT_(FILE|PATH|DIR)|INSTRUCTIONS|AGENT_PROMPT`)
	env := p.environ(b)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		holds := phrase != "" && strings.Contains(value, phrase)
		if value != "" && value == env.Get(name) && (holds || suggestive.MatchString(name)) {
			causes = append(causes, fmt.Sprintf("The variable %s may override the prompt. Unset it, or blank it with `env: {%s: \"\"}`.", name, name))
		}
	}
	return causes
}

func (p *proof) staleFiles(b *workCopy, phrase string) (causes []string) {
	advice := "Set hooks.build to the command that makes it."
	if p.copies.Hooks.Build != "" {
		advice = "hooks.build did not make it again."
	}
	if phrase == "" {
		return nil
	}
	for _, name := range p.files(b, func(_, text string) bool { return strings.Contains(text, phrase) }) {
		causes = append(causes, fmt.Sprintf("%s still holds the original text, as a stale build would. %s", name, advice))
	}
	return causes
}

// files returns the first few of a copy's files that match and lack the mark.
func (p *proof) files(b *workCopy, match func(name, text string) bool) (names []string) {
	_ = filepath.WalkDir(b.Root, func(path string, d fs.DirEntry, err error) error {
		if len(names) == sampleSize {
			return filepath.SkipAll
		}
		if err != nil || !d.Type().IsRegular() {
			return nil //nolint:nilerr // what cannot be read is no cause
		}
		if info, err := os.Stat(path); err == nil && info.Size() < 64<<20 {
			if name, text := filepath.ToSlash(path[len(b.Root)+1:]), readText(path); match(name, text) && !strings.Contains(text, p.mark) {
				names = append(names, name)
			}
		}
		return nil
	})
	return names
}
