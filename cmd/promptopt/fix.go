package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

type fixFlags struct {
	apply, pr, dryRun, yes bool
	attempts               int
}

func (a *app) fixCommand() *cobra.Command {
	var f fixFlags
	cmd := &cobra.Command{
		Use:   "fix <eval>",
		Short: "Find an edit that turns an eval green and harms no other",
		Long: `Has the rewriter propose edits until the gate accepts one, then shows the diff
with its evidence and stores it as a proposal. The prompt's files stay as they
are without --apply. If it is stopped, the same command goes on from there.`,
		Example:           "  promptopt fix runs-tests-before-done\n  promptopt fix runs-tests --dry-run",
		Args:              oneEval,
		ValidArgsFunction: a.completeEvals,
		Annotations:       map[string]string{resumes: "yes"},
		RunE:              func(cmd *cobra.Command, args []string) error { return a.fix(cmd.Context(), args[0], f) },
	}
	cmd.Flags().BoolVar(&f.apply, "apply", false, "write an accepted edit to the prompt's files")
	cmd.Flags().BoolVar(&f.pr, "pr", false, "search on the base branch, and open a pull request for an accepted edit")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only estimate the cost; no model is called")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before a costly run")
	cmd.Flags().IntVar(&f.attempts, "attempts", 0, "ask the rewriter at most `N` times (default: the config's, else 20)")
	rigorFlag(cmd)
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) fix(ctx context.Context, name string, f fixFlags) error {
	if a.flags.Changed("attempts") && f.attempts < 1 {
		return badinput.Errorf("--attempts must be at least 1")
	}
	if f.apply && f.pr {
		return badinput.Errorf("--pr leaves your files alone, so it does not go with --apply")
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	if f.pr && !f.dryRun {
		return a.fixToRequest(ctx, p, name, f)
	}
	base, r, err := p.load()
	if err != nil {
		return err
	}
	target, err := r.find(name)
	if err != nil {
		return err
	}
	if f.attempts > 0 {
		r.Budget.Attempts = f.attempts
	}
	if f.dryRun {
		return a.estimate(r, base, target)
	}
	if err := a.advise(ctx, p, r); err != nil {
		return err
	}
	r.withRewriter()
	return a.search(ctx, p, r, base, target, f, func() (optimizer.Outcome, error) { return r.Fix(ctx, base, target) })
}

// search does a run that may end in a proposal, and applies that if asked to.
func (a *app) search(ctx context.Context, p *project, r *rig, base prompts.Version, target suite.Eval, f fixFlags, run func() (optimizer.Outcome, error)) error {
	report, err := search(ctx, p, r, base, target, f.yes, run)
	if err != nil {
		return a.conclude(report, err)
	}
	if f.apply && report.Ending == optimizer.Fixed {
		report.Applied, err = p.write(base.ID, report.Candidate.ID)
	}
	report.Next = a.afterFix(report)
	if report.Ending == optimizer.Fixed && !f.apply && canRequest(ctx, p.cfg) {
		report.Next = append(report.Next, a.step("Open a pull request", a.withRigor("pr", report.Candidate.ID)...))
	}
	return a.conclude(report, err)
}

// search narrates a run for a target, and asks before a costly one unless yes is set.
func search(ctx context.Context, p *project, r *rig, base prompts.Version, target suite.Eval, yes bool, run func() (optimizer.Outcome, error)) (review.Run, error) {
	release, err := p.lockFix(base, target)
	if err != nil {
		return review.Run{}, err
	}
	defer release()
	if err := r.verify(ctx, base, target.ID); err != nil {
		return review.Run{}, err
	}
	return narrate(ctx, p, r, func(n *terminal.Narrator) (optimizer.Outcome, error) {
		if !yes && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
			r.Confirm = func(e optimizer.Estimate) bool { return !costly(e) || confirm(ctx, n) }
		}
		return run()
	})
}

func (a *app) estimate(r *rig, base prompts.Version, target suite.Eval) error {
	e, err := r.Estimate(base, target)
	if err != nil {
		return err
	}
	estimate := review.EstimateOf(e, r.uncounted())
	if r.cfg.Rewriter.Model == "" {
		a.err.Note("The fix cannot start yet: " + errNoRewriter.Error() + ".")
	}
	return a.print(estimate, func() {
		a.out.Note(fmt.Sprintf("A fix of %s should take %s.", target.ID, estimate))
		if !e.Measured {
			a.out.Note("With no stored trial to go by, the tokens are a guess and the time is not known.")
			a.out.Next([]review.Step{a.step("Measure first", "run", "--trials", "3")})
		}
	})
}

func costly(e optimizer.Estimate) bool {
	return e.Dollars >= 1 || e.Dollars == 0 && e.Tokens >= 1_000_000 || e.Time >= 15*time.Minute
}

func confirm(ctx context.Context, n *terminal.Narrator) bool {
	n.Pause()
	fmt.Fprint(os.Stderr, "Go on? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}

func (a *app) afterFix(r review.Run) []review.Step {
	switch c := r.Candidate; {
	case r.Ending == optimizer.AlreadyGreen:
		return nil
	case len(r.Applied) > 0:
		return a.afterApply()
	case c != nil:
		return a.toApply(c)
	}
	return []review.Step{a.step("See each attempt", "show", r.ID)}
}

// withRigor repeats --rigor, without which a command would gate the edit again.
func (a *app) withRigor(args ...string) []string {
	if rigor := a.flags.Lookup("rigor"); rigor != nil && rigor.Changed {
		return append(args, "--rigor", rigor.Value.String())
	}
	return args
}

func (a *app) toApply(c *review.Candidate) []review.Step {
	args := a.withRigor("apply", c.ID)
	if c.Verdict != gate.Accepted {
		return []review.Step{a.step("Take it without proof", append(args, "--unproven")...)}
	}
	return []review.Step{a.step("Apply it", args...)}
}
