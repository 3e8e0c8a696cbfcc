package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

func (a *app) historyCommand() *cobra.Command {
	var days int
	cmd := &cobra.Command{
		Use:   "history [eval]",
		Short: "Show pass rates over time, and the change behind each shift",
		Long: `Lists each of the project's evals that has been run, worst first, with its state
and rate on the current prompt, and a sparkline. With an eval, it lists that
one's runs too.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeEvals,
		RunE:              func(_ *cobra.Command, args []string) error { return a.history(args, days) },
	}
	cmd.Flags().IntVar(&days, "days", 0, "go by the last `N` days only (default: all that is stored)")
	return cmd
}

func (a *app) history(names []string, days int) error {
	var since time.Time
	if a.flags.Changed("days") {
		if days < 1 || days > 100_000 {
			return badinput.Errorf("--days must be from 1 to 100000")
		}
		since = time.Now().AddDate(0, 0, -days)
	}
	p, err := a.openLineage()
	if err != nil {
		return err
	}
	standings, err := review.LoadStandings(p.store, p.cfg.Gate.Green, since)
	if err != nil {
		return err
	}
	var removed []string
	if len(names) == 0 {
		standings, removed = p.present(standings)
	} else if standings, err = p.standingOf(names[0], standings); err != nil {
		return err
	}
	return a.print(map[string]any{"evals": standings}, func() {
		switch {
		case len(standings) == 0:
			a.out.Note("No eval has been run in that time.")
		case len(names) > 0:
			a.out.Standing(standings[0])
		default:
			a.out.Standings(standings)
		}
		if len(removed) > 0 {
			a.out.Note("Left out, since the project no longer has them: " + review.List(removed) + ".")
		}
		if len(standings) == 0 || slices.ContainsFunc(standings, func(s review.Standing) bool { return s.Stale }) {
			a.out.Next([]review.Step{a.step("Measure the current prompt", append([]string{"run"}, names...)...)})
		}
	})
}

// present parts the project's evals from those that were removed.
func (p *project) present(all []review.Standing) (kept []review.Standing, removed []string) {
	isRemoved := p.removed()
	kept = all[:0]
	for _, s := range all {
		if isRemoved(s) {
			removed = append(removed, s.ID)
		} else {
			kept = append(kept, s)
		}
	}
	return kept, removed
}

// removed returns a test for evals that the project lacks now, and that have
// not been run since. It starts no process, and picks none if the evals do not load.
func (p *project) removed() func(review.Standing) bool {
	p.passive = true
	r, err := p.rig()
	if err != nil {
		return func(review.Standing) bool { return false }
	}
	listed, ids := time.Now(), map[string]bool{}
	for _, e := range r.Evals {
		ids[e.ID] = true
	}
	return func(s review.Standing) bool {
		return !ids[s.ID] && (len(s.Points) == 0 || s.Points[len(s.Points)-1].At.Before(listed))
	}
}

// standingOf looks among the stored evals, which may since have been removed,
// and among the project's, which may never have been run.
func (p *project) standingOf(name string, standings []review.Standing) ([]review.Standing, error) {
	var evals []suite.Eval
	for _, s := range standings {
		evals = append(evals, suite.Eval{ID: s.ID})
	}
	e, err := suite.Find(evals, name)
	if err == nil {
		return slices.DeleteFunc(standings, func(s review.Standing) bool { return s.ID != e.ID }), nil
	}
	p.passive = true
	if r, loadErr := p.rig(); loadErr == nil {
		if e, err = r.find(name); err == nil {
			return []review.Standing{review.Assess(e.ID, nil, p.cfg.Gate.Green)}, nil
		}
	}
	return nil, badinput.Mark(err)
}
