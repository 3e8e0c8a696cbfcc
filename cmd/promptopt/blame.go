package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/project"
)

func (a *app) blameCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "blame [version | file]",
		Short:             "Name the eval, run and pull request behind each line of the prompt",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		RunE: a.inLineage(func(_ context.Context, p *project.Project, args []string) error {
			name := cmp.Or(strings.Join(args, ""), "current")
			b, err := p.Blame(name, a.path(name))
			if err != nil {
				return err
			}
			return a.print(b, func() { a.out.Blame(b) })
		}),
	}
}
