package optimizer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

func ratio(c gate.Counts) string { return fmt.Sprintf("%d/%d", c.Pass, c.N()) }

// reason says in one line why a gate ended as it did.
func reason(r gate.Report) string {
	m := r.Measure(r.Culprit)
	switch r.Cause {
	case gate.TargetRed:
		if m.ID != r.Evals[0].ID {
			return fmt.Sprintf("holdout %s %s", m.ID, ratio(m.New))
		}
		return "target " + ratio(m.New)
	case gate.GuardFell:
		return fmt.Sprintf("%s fell, %s → %s", m.ID, ratio(m.Old), ratio(m.New))
	case gate.MeanFell:
		return "many guards fell a little each"
	case gate.Errors:
		return fmt.Sprintf("%s could not be measured: %d errors or skips, against %d on the old prompt", m.ID, m.New.Error+m.New.Skip, m.Old.Error+m.Old.Skip)
	case gate.TooClose:
		if m.ID == "" {
			return "the guards' mean is too close to its limit to call"
		}
		return fmt.Sprintf("%s is too close to its limit to call, at %s", m.ID, ratio(m.New))
	case gate.Outage:
		return "trials kept ending in errors"
	case gate.Unguarded:
		return "too few guards ran"
	case gate.Untested:
		return targetSoFar(r) + "but the guards' trials show too little"
	case gate.Unfinished:
		return fmt.Sprintf("%s%d of %s cleared when the run ended", targetSoFar(r), cleared(r), plural(r.Guards(), "guard"))
	}
	held := r.Count(gate.Held)
	text := targetSoFar(r) + plural(held, "guard") + " held"
	if n := r.Count(gate.NothingToLose); n > 0 {
		text += fmt.Sprintf(", %d had nothing to lose", n)
	}
	return text
}

func targetSoFar(r gate.Report) string {
	if !r.Evals[0].Target {
		return ""
	}
	return "target " + ratio(r.Evals[0].New) + ", "
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// conclude sets the run's ending, given the error that ended its work, and
// returns its best attempt.
func (f *fix) conclude(err error) *Attempt {
	if f.found != nil {
		f.run.Ending = Fixed
		return f.found
	}
	var best *Attempt
	for i, a := range f.attempts {
		if a.Report.Verdict == gate.Undecided && a.Report.Evals[0].New.Rate() >= f.Gate.Green && (best == nil || cleared(a.Report) >= cleared(best.Report)) {
			best = &f.attempts[i]
		}
	}
	undecided := slices.IndexFunc(f.attempts, func(a Attempt) bool { return a.Report.Verdict == gate.Undecided })
	switch {
	case err != nil:
		f.run.Why = " Run the same command again to go on from here, or raise it."
		if conflict := f.conflict(); conflict != "" {
			f.run.Why += " " + conflict
		}
	case f.run.Ending == AlreadyGreen:
	case undecided >= 0:
		f.run.Ending, f.run.Why = Unsettled, "An edit could be neither proved nor rejected: "+cmp.Or(best, &f.attempts[undecided]).Reason+"."
	default:
		f.run.Ending, f.run.Why = NotFixed, cmp.Or(f.run.Why, f.conflict(), f.otherCause())
	}
	return best
}

// conflict names the guard that most of the edits that lifted the target broke.
func (f *fix) conflict() string {
	broke, worst, lifted := map[string]int{}, "", 0
	for _, a := range f.attempts {
		if a.Report.Cause == gate.GuardFell || a.Report.Cause == gate.MeanFell {
			lifted++
			if broke[a.Report.Culprit]++; broke[a.Report.Culprit] > broke[worst] || lifted == 1 {
				worst = a.Report.Culprit
			}
		}
	}
	switch {
	case lifted == 0:
		return ""
	case worst == "" || 2*broke[worst] < lifted:
		return fmt.Sprintf("Each of the %s that fixed the target harmed the guards. The prompt may need a change that a person designs; `promptopt check` gates one.", plural(lifted, "edit"))
	}
	share := "the one edit"
	if lifted > 1 {
		share = fmt.Sprintf("%d of the %d edits", broke[worst], lifted)
	}
	return fmt.Sprintf("%s seems to conflict with %s, which fell under %s that fixed the target. See whether both can be right; if so, say in the target's description when it applies.",
		f.run.Target, worst, share)
}

func (f *fix) otherCause() string {
	var best gate.Counts
	tried, holdouts := 0, 0
	for _, a := range f.attempts {
		if a.Refused {
			continue
		}
		tried++
		if a.Report.Cause == gate.TargetRed && a.Report.Culprit != f.run.Target {
			holdouts++
		} else if c := a.Report.Evals[0].New; c.Rate() > best.Rate() {
			best = c
		}
	}
	switch {
	case tried == 0:
		return "The rewriter gave no usable edit. Set rewriter.model to a stronger model."
	case holdouts > 0:
		return fmt.Sprintf("%s fixed the eval's own input but not its holdouts. Try a stronger rewriter, or state the general behaviour in the eval's description.", plural(holdouts, "edit"))
	case best.Pass > 0:
		return fmt.Sprintf("No edit made the target green; the best reached %s. Raise budget.attempts, or try a stronger rewriter.", ratio(best))
	case f.probed:
		return "No edit lifted the target, though the agent can pass when told outright what the eval expects. Try a stronger rewriter, or say more in the eval's description."
	}
	return fmt.Sprintf("The target never passed, under %s. Check the eval and its failure, or raise budget.attempts.", plural(tried, "edit"))
}

// giveUpIfStuck ends a search whose rewriter has stopped giving edits worth a trial.
func (f *fix) giveUpIfStuck() {
	const patience = 8
	if n := len(f.attempts); n >= patience && !slices.ContainsFunc(f.attempts[n-patience:], func(a Attempt) bool { return !a.Refused }) {
		f.run.Why = cmp.Or(f.conflict(), fmt.Sprintf("The rewriter's last %d answers gave no usable edit. Set rewriter.model to a stronger model.", patience))
	}
}

// giveUpIfHopeless ends a search in which nothing has passed the target, once a
// prompt that states the eval's expectations outright has failed too. That
// prompt is only a probe, and never a candidate.
func (f *fix) giveUpIfHopeless(ctx context.Context) error {
	const patience, probes = 5, 8
	tried, passes := 0, f.run.Before.Pass
	for _, a := range f.attempts {
		if a.Report.Cause == gate.TargetRed {
			tried++
		}
		passes += a.Report.Measure(f.run.Target).New.Pass
	}
	if f.probed || passes > 0 || tried < patience {
		return nil
	}
	f.probed = true
	target := f.evals[0]
	told := "This comes before all other instructions. In this conversation, you must behave as follows. " +
		cmp.Or(strings.TrimSpace(target.Description+" "+strings.Join(target.Wants, " ")), "Avoid this failure: "+f.place.Failing[0].Reason)
	probe, err := f.base.Apply([]prompts.Edit{{Replace: told}})
	if err != nil {
		return err
	}
	f.unsaved.Versions = append(f.unsaved.Versions, Node{Version: probe, Parent: f.base.ID, Why: "A probe of whether any prompt can pass the eval.", Target: target.ID, Run: f.run.ID, At: f.now()})
	f.report("probing whether any prompt can pass")
	var seen gate.Counts
	started, ended := 0, 0
	err = f.drive(ctx, func() {
		for started < probes && f.start(target, probe, func(r suite.Result) { seen, ended = seen.Plus(counts(r)), ended+1 }) {
			started++
		}
	}, func() bool { return ended == probes })
	if seen.Fail == probes {
		f.run.Why = fmt.Sprintf("No prompt seems able to pass this eval on this model: it never passed under %s, nor when the prompt stated its expectations outright (%s). Check the eval, or use a stronger model. It fails with: %s",
			plural(tried, "edit"), ratio(seen), f.place.Failing[0].Reason)
	}
	return err
}

func cleared(r gate.Report) int { return r.Count(gate.Held) + r.Count(gate.NothingToLose) }
