package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/project"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff [version] [version]",
		Short: "Compare two versions of the prompt",
		Long: `Compares two versions, or one with its parent, or else the newest in the log
with its parent. "current" is the version in the prompt's files. Off a terminal
the result is a unified diff.`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeVersions,
		RunE: a.inLineage(func(_ context.Context, p *project.Project, args []string) error {
			d, err := p.Diff(args)
			if err != nil {
				return err
			}
			return a.print(d, func() { a.out.Diff(d) })
		}),
	}
}
