package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

func (a *app) historyCommand() *cobra.Command {
	var days int
	cmd := &cobra.Command{
		Use:   "history [eval]",
		Short: "Show pass rates over time, and the change behind each shift",
		Long: `Lists each eval that has been run, worst first, with its state, its rate since
its last shift and a sparkline. With an eval, it lists that one's runs too.`,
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
			return badInputf("--days must be from 1 to 100000")
		}
		since = time.Now().AddDate(0, 0, -days)
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	standings, err := review.LoadStandings(p.store, p.cfg.Gate.Green, since)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		if standings, err = p.standingOf(names[0], standings); err != nil {
			return err
		}
	}
	return a.print(map[string]any{"evals": standings}, func() {
		switch {
		case len(standings) == 0:
			a.out.Note("No eval has been run in that time.")
			a.out.Next([]review.Step{a.step("Measure the evals", "run")})
		case len(names) > 0:
			a.out.Standing(standings[0])
		default:
			a.out.Standings(standings)
		}
	})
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
	return nil, badInput(err)
}
