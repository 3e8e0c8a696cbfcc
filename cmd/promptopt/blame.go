package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

func (a *app) blameCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "blame [version | file]",
		Short:             "Name the eval, run and pull request behind each line of the prompt",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := a.openLineage()
			if err != nil {
				return err
			}
			name := cmp.Or(strings.Join(args, ""), "current")
			file := p.promptFile(a.path(name))
			if file != "" {
				name = "current"
			}
			id, err := p.versionID(name)
			if err != nil {
				return err
			}
			b, err := review.LoadBlame(p.store, id)
			if errors.Is(err, store.ErrNotFound) && strings.ContainsAny(name, `./\`) {
				return badinput.Errorf("%s is not among the prompt's files: %s", name, review.List(p.source.Files()))
			} else if err != nil {
				return err
			}
			b.Parts = slices.DeleteFunc(b.Parts, func(part review.BlamedPart) bool {
				return file != "" && part.Name != file && !strings.HasPrefix(part.Name, file+"#")
			})
			return a.print(b, func() { a.out.Blame(b) })
		},
	}
}

// promptFile returns the config's name for the file at path, or "" if that holds none of the prompt.
func (p *project) promptFile(path string) string {
	wanted, err := os.Stat(path)
	if err != nil {
		return ""
	}
	for _, name := range p.source.Files() {
		if info, err := os.Stat(filepath.Join(p.cfg.Dir, name)); err == nil && os.SameFile(info, wanted) {
			return name
		}
	}
	return ""
}
