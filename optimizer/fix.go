package optimizer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/optimizer/rewriter"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A fix is a search for an edit that turns one target green.
type fix struct {
	*search
	// notes is what the rewriter is told of earlier candidates.
	notes []rewriter.Note
	// found is the accepted attempt.
	found  *Attempt
	probed bool
}

// Fix searches for an edit to base that the gate accepts for the target. It
// goes on from where the last run on the same base and target stopped.
func (o *Optimizer) Fix(ctx context.Context, base prompts.Version, target suite.Eval) (Outcome, error) {
	return o.fix(ctx, base, target, nil)
}

// Regate is Fix with the edits of an earlier attempt as its only candidate.
func (o *Optimizer) Regate(ctx context.Context, base prompts.Version, target suite.Eval, earlier Attempt) (Outcome, error) {
	v, err := base.Apply(earlier.Edits)
	if err != nil {
		return Outcome{}, badinput.Errorf("the edit no longer applies to the prompt (%v); fix %s again", err, target.ID)
	}
	return o.fix(ctx, base, target, &candidate{v, earlier.Diagnosis, earlier.Edits})
}

func (o *Optimizer) fix(ctx context.Context, base prompts.Version, target suite.Eval, only *candidate) (Outcome, error) {
	evals := lineUp(o.Evals, target.ID)
	switch {
	case target.HoldoutOf != "":
		return Outcome{}, badinput.Errorf("%s is a holdout, which the rewriter must not see; fix %s", target.ID, target.HoldoutOf)
	case !o.Gate.Unguarded && isTarget(evals[len(evals)-1], target.ID):
		return Outcome{}, errUnguarded
	}
	s, ctx, cancel := o.begin(ctx, KindFix, target.ID, base)
	defer cancel()
	f := &fix{search: &search{session: s, base: base, evals: evals, oldEvals: evals, setup: o.Setup()}}
	if err := f.open(target.ID); err != nil {
		return Outcome{}, err
	}
	if out, ok := f.foundEarlier(only); ok {
		return out, nil
	}
	err := f.work(ctx, only)
	return f.outcome(ctx, f.conclude(err), err)
}

// foundEarlier returns a proposal that an earlier run made, if it still stands.
func (f *fix) foundEarlier(only *candidate) (Outcome, bool) {
	rejectedSince := map[string]bool{}
	for _, a := range slices.Backward(f.memory.Attempts) {
		rejectedSince[a.Candidate] = rejectedSince[a.Candidate] || a.Report.Verdict == gate.Rejected
		if rejectedSince[a.Candidate] || f.now().Sub(a.At) > EvidenceLifetime {
			continue
		}
		if !f.stands(a) || a.Report.Verdict != gate.Accepted || f.declined(a.Edits) || only != nil && only.Version.ID != a.Candidate {
			continue
		}
		if v, err := f.base.Apply(a.Edits); err == nil && v.ID == a.Candidate {
			run := Run{ID: a.Run, Kind: KindFix, Target: a.Target, Base: a.Base, Model: f.Model, Before: a.Report.Measure(a.Target).Old, Candidate: v.ID, Ending: Fixed}
			return Outcome{Run: run, Best: &a, Candidate: v}, true
		}
	}
	return Outcome{}, false
}

// stands reports that an attempt is evidence about this base and setup.
func (f *fix) stands(a Attempt) bool { return a.Base == f.base.ID && a.Setup == f.setup }

func (f *fix) work(ctx context.Context, only *candidate) error {
	// An edit from an earlier run must pass today's checks, but for copying, which it passed.
	current := rewriter.Brief{Base: f.base, Limits: f.Limits}
	if only != nil {
		if _, err := f.vet(current, only.Edits); err != nil {
			f.run.Why = fmt.Sprintf("The edit is refused: %v. Fix %s again.", err, f.run.Target)
			return f.refuse(candidate{Diagnosis: only.Diagnosis, Edits: only.Edits}, err)
		}
	}
	if c := f.place.Candidate; c != nil {
		if _, err := f.vet(current, c.Edits); err != nil {
			f.place.Candidate = nil
		}
	}
	red, fresh, err := f.confirmRed(ctx)
	if err != nil {
		return err
	}
	if !red {
		f.run.Ending = AlreadyGreen
		return nil
	}
	f.observe(Red{f.run.Target, f.run.Before})
	estimate := f.estimate(f.base, f.evals[0], f.memory.History, fresh)
	f.observe(estimate)
	if f.Confirm != nil && !f.Confirm(estimate) {
		return ErrDeclined
	}
	for _, a := range f.memory.Attempts {
		if len(a.Edits) > 0 && !slices.Contains([]gate.Cause{gate.Unfinished, gate.Outage, gate.Untested}, a.Report.Cause) {
			f.notes = append(f.notes, f.note(a, nil))
		}
	}
	if c := f.place.Candidate; c != nil && (only == nil || only.Version.ID == c.Version.ID) {
		if err := f.try(ctx, *c, f.resumed(), true); err != nil || only != nil {
			return err
		}
	}
	if only != nil {
		return f.try(ctx, *only, f.enter(*only), false)
	}
	for f.found == nil && f.run.Why == "" && (f.Budget.Attempts == 0 || f.run.Cost.Attempts < f.Budget.Attempts) {
		if err := f.attempt(ctx); err != nil {
			return err
		}
		f.giveUpIfStuck()
		if err := f.giveUpIfHopeless(ctx); err != nil {
			return err
		}
	}
	return nil
}

// attempt asks the rewriter for one edit, and sees it through.
func (f *fix) attempt(ctx context.Context) error {
	if short := f.shortOfAttempt(len(f.flying), len(f.base.Text())/4+rewriterTokens); short != nil {
		return short
	}
	f.report("asking the rewriter")
	brief := rewriter.Brief{Base: f.base, Target: f.evals[0], Limits: f.Limits, Failing: f.place.Failing, Passing: f.place.Passing, Earlier: f.notes, Comments: f.Comments}
	answer, err := f.propose(ctx, brief)
	if err != nil {
		return err
	}
	c := candidate{Diagnosis: answer.Diagnosis, Edits: answer.Edits}
	if answer.Fault != "" {
		return f.refuse(c, errors.New(answer.Fault))
	}
	if c.Version, err = f.vet(brief, c.Edits); err != nil {
		return f.refuse(c, err)
	}
	if len(c.Edits) == 1 {
		return f.try(ctx, c, f.enter(c), false)
	}
	return f.tryShrunk(ctx, brief, c)
}

// propose calls the rewriter, once the last candidate's trials have ended and
// are saved: a crash during the call must not lose them.
func (f *fix) propose(ctx context.Context, brief rewriter.Brief) (rewriter.Answer, error) {
	for len(f.flying) > 0 {
		if err := f.await(ctx); err != nil {
			return rewriter.Answer{}, err
		}
	}
	if err := f.save(); err != nil {
		return rewriter.Answer{}, err
	}
	answer, err := f.Rewriter.Propose(ctx, brief)
	f.payForAttempt(answer.Usage)
	switch {
	case err == nil:
		return answer, nil
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	}
	return answer, fmt.Errorf("the rewriter: %w", err)
}

// vet returns the version that some edits give, unless they are refused.
func (f *fix) vet(brief rewriter.Brief, edits []prompts.Edit) (prompts.Version, error) {
	v, err := brief.Vet(edits)
	if err != nil {
		return v, err
	}
	for _, a := range slices.Concat(f.memory.Attempts, f.attempts) {
		settled := a.Report.Verdict == gate.Rejected || a.Report.Cause == gate.TooClose || a.Run == f.run.ID
		if a.Candidate == v.ID && f.stands(a) && settled {
			return prompts.Version{}, fmt.Errorf("it gives a version that was already %s (%s)", a.Report.Verdict, a.Reason)
		}
	}
	if f.declined(edits) {
		return prompts.Version{}, errors.New("a reviewer has turned this edit down")
	}
	if f.Writable != nil {
		if err := f.Writable(v); err != nil {
			return prompts.Version{}, err
		}
	}
	return v, nil
}

// declined reports that some edits give the same text as ones that were turned down.
func (f *fix) declined(edits []prompts.Edit) bool {
	v, _ := f.base.Apply(edits)
	return slices.ContainsFunc(f.Declined, func(other []prompts.Edit) bool {
		w, err := f.base.Apply(other)
		return err == nil && w.ID == v.ID
	})
}

func (f *fix) refuse(c candidate, why error) error {
	a := f.newAttempt(c)
	a.Refused, a.Reason, a.Report = true, why.Error(), gate.Report{Verdict: gate.Rejected, Settings: f.Gate}
	note := f.note(a, nil)
	_, unapplied := f.base.Apply(c.Edits)
	note.Unusable = unapplied != nil
	f.notes = append(f.notes, note)
	return f.record(a)
}

// enter puts a candidate in the lineage, and returns its hearing.
func (f *fix) enter(c candidate) *hearing {
	f.unsaved.Versions = append(f.unsaved.Versions, Node{Version: c.Version, Parent: f.base.ID, Why: c.Diagnosis, Target: f.run.Target, Run: f.run.ID, At: f.now()})
	return f.fresh(c.Version)
}

func (f *fix) try(ctx context.Context, c candidate, h *hearing, resumed bool) error {
	a, err := f.judge(ctx, c, h, resumed)
	f.notes = append(f.notes, f.note(a, h))
	if err == nil && a.Report.Verdict == gate.Accepted {
		f.found = &a
	}
	return err
}

// note tells the rewriter what became of an attempt. Of a holdout it says only
// that it failed.
func (f *fix) note(a Attempt, h *hearing) rewriter.Note {
	target := a.Report.Measure(a.Target)
	n := rewriter.Note{Edits: a.Edits, Fate: a.Report.Verdict.String() + ": " + a.Reason}
	if target.New.Rate() > target.Old.Rate()+0.2 {
		n.Fate += fmt.Sprintf(". It did lift the target, from %s to %s", ratio(target.Old), ratio(target.New))
	}
	i := slices.IndexFunc(f.evals, func(e suite.Eval) bool { return e.ID == a.Report.Culprit })
	switch {
	case h != nil && h.broken != nil:
		n.Example = h.broken
		return n
	case i < 0 || a.Report.Verdict != gate.Rejected: // errors and close calls broke nothing
		return n
	case f.evals[i].HoldoutOf == a.Target:
		n.Fate = "rejected: it does not work when the user asks for the same thing in other words; make it more general"
		return n
	case f.evals[i].HoldoutOf != "":
		n.Fate = "rejected: it breaks the eval " + f.evals[i].HoldoutOf + " when the user asks for that in other words"
		if j := slices.IndexFunc(f.evals, func(e suite.Eval) bool { return e.ID == f.evals[i].HoldoutOf }); j >= 0 {
			n.Broke = &f.evals[j]
		}
		return n
	case i > 0:
		n.Broke = &f.evals[i]
	}
	if h != nil {
		if example, ok := h.failures[a.Report.Culprit]; ok {
			n.Example = &example
		}
	}
	return n
}
