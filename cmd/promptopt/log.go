package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
)

const defaultLogLimit = 20

func (a *app) logCommand() *cobra.Command {
	var all, runs bool
	var limit int
	cmd := &cobra.Command{
		Use:               "log",
		Short:             "List the versions of the prompt, or the runs",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if limit < 0 {
				return badinput.Errorf("--limit must be 0 or more")
			}
			p, err := a.openLineage()
			if err != nil {
				return err
			}
			if runs {
				return a.logRuns(p, limit)
			}
			versions, err := review.LoadLineage(p.store, limit, all)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"versions": versions}, func() { a.out.Lineage(versions) })
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include rejected and undecided candidates")
	cmd.Flags().BoolVar(&runs, "runs", false, "list runs instead of versions")
	cmd.Flags().IntVarP(&limit, "limit", "n", defaultLogLimit, "list the latest `N`; 0 lists all")
	return cmd
}

func (a *app) logRuns(p *project, limit int) error {
	runs, err := review.LoadRuns(p.store, limit)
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

// openLineage opens the project with the prompt's files as the head, so that a
// hand edit joins the lineage. The past stays readable when those files are not.
func (a *app) openLineage() (*project, error) {
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	v, err := p.prompt()
	if err != nil {
		a.err.Note("The prompt cannot be read, so only what is stored is shown: " + a.redact(err.Error()))
		return p, nil
	}
	return p, p.store.Observe(v, time.Now())
}

// versionID takes "current" for the head.
func (p *project) versionID(name string) (string, error) {
	if name != "current" {
		return name, nil
	}
	head, err := p.store.Head()
	if head == "" && err == nil {
		err = badinput.Errorf("no version is stored yet, so there is no current one")
	}
	return head, err
}
