package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
)

const defaultLogLimit = 20

func (a *app) logCommand() *cobra.Command {
	var all, runs bool
	var limit int
	cmd := &cobra.Command{
		Use:               "log",
		Short:             "List the changes to the prompt, or the runs",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLineage(func(_ context.Context, p *project.Project, _ []string) error {
			if limit < 0 {
				return badinput.Errorf("--limit must be 0 or more")
			}
			if runs {
				return a.logRuns(p, limit)
			}
			versions, err := review.LoadLineage(p.Store, limit, all)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"versions": versions}, func() { a.out.Lineage(versions) })
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include rejected and undecided candidates")
	cmd.Flags().BoolVar(&runs, "runs", false, "list runs instead of versions")
	cmd.Flags().IntVarP(&limit, "limit", "n", defaultLogLimit, "list the latest `N`; 0 lists all")
	return cmd
}

func (a *app) logRuns(p *project.Project, limit int) error {
	runs, err := review.LoadRuns(p.Store, limit)
	if err != nil {
		return err
	}
	return a.print(map[string]any{"runs": runs}, func() {
		if len(runs) == 0 {
			a.out.Note("There has been no run yet.")
			a.out.Next([]review.Step{a.step("Measure the evals", "run")})
			return
		}
		a.out.Runs(runs)
	})
}
