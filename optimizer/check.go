package optimizer

import (
	"context"
	"errors"
	"slices"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// Check puts a change that a person made through the gate, with every eval as a
// guard. oldEvals are the evals as they run before the change: with its model,
// tools and settings. The report names all that fell, and all that improved.
func (o *Optimizer) Check(ctx context.Context, old prompts.Version, oldEvals []suite.Eval, changed prompts.Version) (Outcome, error) {
	byID := map[string]suite.Eval{}
	for _, e := range o.Evals {
		byID[e.ID] = e
	}
	evals := make([]suite.Eval, len(oldEvals))
	for i, e := range oldEvals {
		var ok bool
		if evals[i], ok = byID[e.ID]; !ok {
			return Outcome{}, badinput.Errorf("the change has no eval %s, which the base has", e.ID)
		}
		evals[i].Critical = e.Critical
	}
	return o.CheckPairs(ctx, old, oldEvals, changed, evals)
}

// CheckPairs is Check with each of evals held to the rate of the old eval at the same index.
func (o *Optimizer) CheckPairs(ctx context.Context, old prompts.Version, oldEvals []suite.Eval, changed prompts.Version, evals []suite.Eval) (Outcome, error) {
	session, ctx, cancel := o.begin(ctx, KindCheck, "", old, changed)
	defer cancel()
	s := &search{session: session, base: old, evals: evals, oldEvals: oldEvals, setup: setupOf(o.Gate, slices.Concat(oldEvals, evals)), confirm: o.ConfirmHeld}
	// Each change has a ledger of its own: checking one spends none of another's risk.
	if err := s.open("check " + changed.ID + " " + setupOf(gate.Settings{}, evals)); err != nil {
		return Outcome{}, err
	}
	h, resumed := s.fresh(changed), s.place.Candidate != nil
	if resumed {
		h = s.resumed()
	}
	h.gate.Survey = true
	a, err := s.judge(ctx, candidate{Version: changed}, h, resumed)
	if spent := (*budgetError)(nil); errors.As(err, &spent) && a.Report.Verdict == gate.Rejected {
		err = nil
	}
	switch {
	case err != nil:
		s.run.Why = " Run the same command again to go on from here, or raise it."
		return s.outcome(ctx, &a, err)
	case a.Report.Verdict == gate.Undecided:
		s.run.Ending, s.run.Why = Unsettled, "The change could be neither cleared nor rejected: "+a.Reason+"."
		return s.outcome(ctx, &a, nil)
	case a.Report.Verdict == gate.Accepted:
		s.run.Ending = Held
	default:
		s.run.Ending = Regressed
	}
	if h.broken == nil {
		s.findImprovements(ctx, changed, &a.Report)
		s.attempts[0], s.unsaved.Attempts = a, []Attempt{a}
	}
	return s.outcome(ctx, &a, nil)
}

// findImprovements screens the base as if it were the change: what falls then
// has improved. The verdict stands whatever happens here, so a fault or a spent
// budget only leaves improvements unnamed.
func (s *search) findImprovements(ctx context.Context, changed prompts.Version, r *gate.Report) {
	evals := make([]gate.Eval, len(r.Evals))
	for i, m := range r.Evals {
		evals[i] = gate.Eval{ID: m.ID, Known: [2]gate.Counts{gate.Old: m.New, gate.New: m.Old}}
	}
	h := newHearing(gate.Start(s.Gate, evals, &gate.Stakes{}), changed)
	h.swapped, h.gate.Survey, h.gate.ScreenOnly = true, true, true
	_ = s.hear(ctx, h, never)
	r.Evals = slices.Clone(r.Evals)
	for i, m := range h.gate.Report().Evals {
		r.Evals[i].Old, r.Evals[i].New = m.New, m.Old
		if m.Status == gate.Fell && r.Evals[i].Status != gate.Fell {
			r.Evals[i].Status = gate.Improved
		}
	}
}
