package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/review"
)

func (a *app) blameCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "blame [version]",
		Short:             "Name the eval, run and request behind each line of the prompt",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := a.openLineage()
			if err != nil {
				return err
			}
			id, err := p.versionID(cmp.Or(strings.Join(args, ""), "current"))
			if err != nil {
				return err
			}
			b, err := review.LoadBlame(p.store, id)
			if err != nil {
				return err
			}
			return a.print(b, func() { a.out.Blame(b) })
		},
	}
}
