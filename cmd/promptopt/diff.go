package main

import (
	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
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
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := a.openLineage()
			if err != nil {
				return err
			}
			d, err := p.diff(args)
			if err != nil {
				return err
			}
			return a.print(d, func() { a.out.Diff(d) })
		},
	}
}

func (p *project) diff(names []string) (review.Diff, error) {
	if len(names) == 0 {
		newest, err := review.LoadLineage(p.store, 1, false)
		if len(newest) == 0 {
			return review.Diff{}, err
		}
		return newest[0].Diff, nil
	}
	var versions []review.Version
	for _, name := range names {
		id, err := p.versionID(name)
		if err != nil {
			return review.Diff{}, err
		}
		v, err := review.LoadVersion(p.store, id)
		if err != nil {
			return review.Diff{}, err
		}
		versions = append(versions, v)
	}
	if len(versions) == 1 {
		return versions[0].Diff, nil
	}
	return review.DiffOf(prompts.New(versions[0].Parts...), prompts.New(versions[1].Parts...)), nil
}
