package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

// narrate starts a rig, does one run on it with its story on stderr, and
// reports on that run. The report is valid beside an error, if it has an id.
func narrate(ctx context.Context, p *project, r *rig, run func(*terminal.Narrator) (optimizer.Outcome, error), others ...*rig) (review.Run, error) {
	stop, err := r.start(ctx, others...)
	if err != nil {
		return review.Run{}, err
	}
	narrator := terminal.NewNarrator(os.Stderr)
	narrator.Uncounted = r.uncounted()
	r.Observe, r.Pool = narrator.Observe, &landingPool{r.Pool, ctx.Err, narrator}
	narrator.Observe(optimizer.Progress{Doing: "waiting for the first trial"})
	outcome, err := run(narrator)
	stop()
	narrator.End()
	if outcome.Run.ID == "" {
		return review.Run{}, err
	}
	report, loadErr := review.LoadOutcome(p.store, outcome)
	report.Notes = append(report.Notes, prune(p.store, r.cfg)...)
	return report, cmp.Or(err, loadErr)
}

// concurrencyFlag and rigorFlag declare the flags that configs.Load reads.
func concurrencyFlag(cmd *cobra.Command) {
	cmd.Flags().Int("concurrency", 0, "run `N` trials at a time (default: the config's, else 8)")
}

func rigorFlag(cmd *cobra.Command) {
	cmd.Flags().String("rigor", "", "`LEVEL` quick, standard or strict: rule out a drop of 50, 30 or 15 points")
	levels := cobra.FixedCompletions([]string{"quick", "standard", "strict"}, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("rigor", levels) // fails only for an unknown flag
}

// oneEval accepts the name of exactly one eval.
func oneEval(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return badinput.Errorf("%s takes the id of one eval; `promptopt run` lists them with their pass rates", cmd.Name())
	}
	return nil
}

func (r *rig) find(name string) (suite.Eval, error) {
	e, err := suite.Find(r.Evals, name)
	return e, badinput.Mark(err)
}

// completeEvals offers the ids of evals, and nothing if they do not load.
func (a *app) completeEvals(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if p, err := a.open(); err == nil && cmd.ValidateArgs(append(args, "")) == nil {
		p.passive = true
		if r, err := p.rig(); err == nil {
			for _, e := range r.Evals {
				if e.HoldoutOf == "" {
					ids = append(ids, cobra.CompletionWithDesc(review.Plain(e.ID), review.Line(e.Description)))
				}
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// completeVersions offers the ids of the latest versions.
func (a *app) completeVersions(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if p, err := a.open(); err == nil {
		versions, _ := review.LoadLineage(p.store, defaultLogLimit, false)
		for _, v := range versions {
			ids = append(ids, cobra.CompletionWithDesc(v.ID, strings.ReplaceAll(string(v.State), "-", " ")))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
