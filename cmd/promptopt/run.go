package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

const mostTrials = 1_000_000

func (a *app) runCommand() *cobra.Command {
	var trials int
	cmd := &cobra.Command{
		Use:   "run [eval...]",
		Short: "Measure the pass rate of each eval",
		Long: `Runs each eval several times on the current prompt, and gives its pass rate,
a 95% interval and its commonest failure. Holdouts run only when named.`,
		Example:           "  promptopt run\n  promptopt run asks-before-deleting --trials 20",
		ValidArgsFunction: a.completeEvals,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), args, trials) },
	}
	cmd.Flags().IntVarP(&trials, "trials", "n", 5, "run each eval `N` times")
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) run(ctx context.Context, names []string, trials int) error {
	if trials < 1 || trials > mostTrials {
		return badinput.Errorf("--trials must be from 1 to %d", mostTrials)
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	v, r, err := p.load()
	if err != nil {
		return err
	}
	evals, err := r.choose(names)
	if err != nil {
		return err
	}
	report, err := narrate(ctx, p, r, func(*terminal.Narrator) (optimizer.Outcome, error) { return r.Measure(ctx, v, evals, trials) })
	if err != nil {
		return a.conclude(report, err)
	}
	report.Next = a.afterRun(report, evals)
	if err = a.conclude(report, nil); statusOf("", err) == done && len(report.Unmeasured()) > 0 {
		return statusError(noAnswer)
	}
	return err
}

// choose returns the named evals or, without names, all but the holdouts.
func (r *rig) choose(names []string) ([]suite.Eval, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(r.Evals), func(e suite.Eval) bool { return e.HoldoutOf != "" }), nil
	}
	var evals []suite.Eval
	for _, name := range names {
		e, err := r.find(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(evals, func(other suite.Eval) bool { return other.ID == e.ID }) {
			evals = append(evals, e)
		}
	}
	return evals, nil
}

// afterRun points at the eval that failed most, and offers to fix it if it is one of fixable.
func (a *app) afterRun(report review.Run, fixable []suite.Eval) []review.Step {
	var worst *review.Row
	for _, row := range report.Evals {
		if row.Failure != nil && (worst == nil || *row.Rate < *worst.Rate) {
			worst = &row
		}
	}
	var steps []review.Step
	if worst != nil {
		steps = append(steps, a.step("Read a failure", "show", worst.Failure.Trial))
		if slices.ContainsFunc(fixable, func(e suite.Eval) bool { return e.ID == worst.ID && e.HoldoutOf == "" }) {
			steps = append(steps, a.step("Fix the worst", "fix", worst.ID))
		}
	}
	if len(report.Unmeasured()) > 0 {
		steps = append(steps, a.step("Find the fault", "doctor"))
	}
	return steps
}
