package publish

import (
	"errors"
	"path"

	"github.com/promptopt/promptopt/prompts"
)

// Patch returns the change to the prompt's files under dir that takes them from
// one version to another, for `git apply`. Its paths start with prefix.
func Patch(source *prompts.Source, dir, prefix string, from, to prompts.Version) (string, error) {
	files := func(v prompts.Version) (prompts.Version, error) {
		contents, err := source.Render(dir, v)
		var parts []prompts.Part
		for _, name := range source.Files() {
			parts = append(parts, prompts.Part{Name: path.Join(prefix, name), Text: string(contents[name])})
		}
		return prompts.New(parts...), err
	}
	before, beforeErr := files(from)
	after, afterErr := files(to)
	return prompts.Diff(before, after), errors.Join(beforeErr, afterErr)
}
