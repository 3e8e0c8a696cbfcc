package fix

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
)

// conclude says how a search for a red target ended, given the error that ended its work.
func (s *search) conclude(err error) optimizer.Conclusion {
	if s.found != nil {
		return optimizer.Conclusion{Ending: optimizer.Fixed, Best: s.found}
	}
	// best is the undecided attempt that got furthest with a target that looks green.
	var first, best *optimizer.Attempt
	for _, a := range s.engine.Attempts() {
		if a.Report.Verdict != gate.Undecided || a.Report.Cause == gate.SetAside {
			continue
		}
		first = cmp.Or(first, &a)
		looksGreen := a.Report.Measure(s.target.ID).New.Rate() >= s.options.Gate.Green
		if looksGreen && (best == nil || a.Report.Cleared() >= best.Report.Cleared()) {
			best = &a
		}
	}
	switch {
	case err != nil:
		return optimizer.Conclusion{Why: s.conflict(), Best: best}
	case first != nil:
		why := "An edit could be neither proved nor rejected: " + cmp.Or(best, first).Reason + "."
		return optimizer.Conclusion{Ending: optimizer.Unsettled, Why: why, Best: best}
	default:
		return optimizer.Conclusion{Ending: optimizer.NotFixed, Why: cmp.Or(s.gaveUp, s.overLimit(), s.conflict(), s.otherCause())}
	}
}

// overLimit tells of the last edit that only the limit on cost or on inaction stopped.
func (s *search) overLimit() string {
	for _, a := range slices.Backward(s.engine.Attempts()) {
		if remedy := a.Remedy(); remedy != "" {
			return fmt.Sprintf("An edit fixed the target, but %s. %s", a.Reason, remedy)
		}
	}
	return ""
}

// conflict names the guard that most of the edits that lifted the target broke.
func (s *search) conflict() string {
	broke, worst, lifted := map[string]int{}, "", 0
	for _, a := range s.engine.Attempts() {
		if a.Report.Cause == gate.GuardFell || a.Report.Cause == gate.MeanFell {
			lifted++
			broke[a.Report.Culprit]++
			if broke[a.Report.Culprit] > broke[worst] || lifted == 1 {
				worst = a.Report.Culprit
			}
		}
	}
	switch {
	case lifted == 0:
		return ""
	case worst == "" || 2*broke[worst] < lifted:
		return fmt.Sprintf("Each of the %s that fixed the target harmed the guards. The prompt may need a change that a person designs; `promptopt check` gates one.", words.Plural(lifted, "edit"))
	}
	share := "the one edit"
	if lifted > 1 {
		share = fmt.Sprintf("%d of the %d edits", broke[worst], lifted)
	}
	return fmt.Sprintf("%s seems to conflict with %s, which fell under %s that fixed the target. See whether both can be right; if so, say in the target's description when it applies.",
		s.target.ID, worst, share)
}

func (s *search) otherCause() string {
	var best gate.Counts
	tried, holdouts := 0, 0
	for _, a := range s.engine.Attempts() {
		if a.Refused || a.Report.Cause == gate.SetAside {
			continue
		}
		tried++
		if a.Report.Cause == gate.TargetRed && a.Report.Culprit != s.target.ID {
			holdouts++
		} else if c := a.Report.Measure(s.target.ID).New; c.Rate() > best.Rate() {
			best = c
		}
	}
	switch {
	case tried == 0:
		return "The rewriter gave no usable edit. Set rewriter.model to a stronger model."
	case holdouts > 0:
		return fmt.Sprintf("%s fixed the eval's own input but not its holdouts. Try a stronger rewriter, or state the general behaviour in the eval's description.", words.Plural(holdouts, "edit"))
	case best.Pass > 0:
		return fmt.Sprintf("No edit made the target green; the best reached %s. Raise budget.attempts, or try a stronger rewriter.", best.Fraction())
	case s.probed:
		return "No edit lifted the target, though the agent can pass when told outright what the eval expects. Try a stronger rewriter, or say more in the eval's description."
	}
	return fmt.Sprintf("The target never passed, under %s. Check the eval and its failure, or raise budget.attempts.", words.Plural(tried, "edit"))
}
