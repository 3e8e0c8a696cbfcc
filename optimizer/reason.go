package optimizer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer/gate"
)

// reason says in one line why a gate ended as it did.
func (e *Engine) reason(r gate.Report) string {
	m := r.Measure(r.Culprit)
	switch r.Cause {
	case gate.TargetRed:
		if !slices.Contains(e.plan.Targets, m.ID) {
			return fmt.Sprintf("holdout %s %s", m.ID, m.New.Fraction())
		}
		return "target " + m.New.Fraction()
	case gate.GuardFell:
		return fmt.Sprintf("%s fell, %s → %s", m.ID, m.Old.Fraction(), m.New.Fraction())
	case gate.MeanFell:
		return "many guards fell a little each"
	case gate.Errors:
		return fmt.Sprintf("%s could not be measured: %d errors or skips, against %d on the old prompt", m.ID, m.New.Error+m.New.Skip, m.Old.Error+m.Old.Skip)
	case gate.TooClose:
		if m.ID == "" {
			return "the guards' mean is too close to its limit to call"
		}
		return fmt.Sprintf("%s is too close to its limit to call, at %s", m.ID, m.New.Fraction())
	case gate.Outage:
		return "trials kept ending in errors"
	case gate.Unguarded:
		return "too few guards ran"
	case gate.Untested:
		return e.targetsSoFar(r) + "but the guards' trials show too little"
	case gate.Unfinished:
		return fmt.Sprintf("%s%d of %s cleared when the run ended", e.targetsSoFar(r), r.Cleared(), words.Plural(r.Guards(), "guard"))
	}
	held := r.Count(gate.Held)
	text := e.targetsSoFar(r) + words.Plural(held, "guard") + " held"
	if n := r.Count(gate.NothingToLose); n > 0 {
		text += fmt.Sprintf(", %d had nothing to lose", n)
	}
	return text
}

// targetsSoFar leaves out the holdouts.
func (e *Engine) targetsSoFar(r gate.Report) string {
	var text strings.Builder
	for _, id := range e.plan.Targets {
		fmt.Fprintf(&text, "target %s, ", r.Measure(id).New.Fraction())
	}
	return text.String()
}
