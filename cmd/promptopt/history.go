package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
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
		RunE: a.inLineage(func(ctx context.Context, p *project.Project, args []string) error {
			return a.history(ctx, p, args, days)
		}),
	}
	cmd.Flags().IntVar(&days, "days", 0, "go by the last `N` days only (default: all that is stored)")
	return cmd
}

func (a *app) history(ctx context.Context, p *project.Project, names []string, days int) error {
	var since time.Time
	if a.flags.Changed("days") {
		if days < 1 || days > 100_000 {
			return badinput.Errorf("--days must be from 1 to 100000")
		}
		since = time.Now().AddDate(0, 0, -days)
	}
	var h review.Standings
	var removed []string
	var err error
	if len(names) == 0 {
		h, removed, err = p.History(ctx, since)
	} else {
		h, err = p.HistoryOf(ctx, names[0], since)
	}
	if err != nil {
		return err
	}
	return a.print(h, func() {
		switch {
		case len(h.Evals) == 0:
			a.out.Note(noneRun(len(removed) > 0, !since.IsZero()))
		case len(names) > 0:
			a.out.Standing(h.ID, h.Evals[0])
		default:
			a.out.Standings(h)
		}
		if len(removed) > 0 {
			a.out.Note("Left out, since the project no longer has them: " + words.List(removed) + ".")
		}
		if note := h.ChangedNote(); note != "" {
			a.out.Note(note)
		}
		if len(h.Evals) > 0 && h.Evals[0].Removed {
			return // no command can run it
		}
		var next []review.Step
		if slices.ContainsFunc(h.Evals, func(s review.Standing) bool { return s.Condition == review.NoAnswer }) {
			next = append(next, a.step("Find the fault", "doctor"))
		}
		if len(h.Evals) == 0 || len(h.Changed) > 0 || slices.ContainsFunc(h.Evals, func(s review.Standing) bool { return s.Stale }) {
			next = append(next, a.step("Measure the current prompt", append([]string{"run"}, names...)...))
		}
		a.out.Next(next)
	})
}

func noneRun(someRemoved, limited bool) string {
	text := "No eval has been run"
	if someRemoved {
		text = "None of the project's evals has been run"
	}
	if limited {
		return text + " in that time."
	}
	return text + " yet."
}
