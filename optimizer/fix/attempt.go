package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/optimizer/rewriter"
	"github.com/promptopt/promptopt/prompts"
)

// attempt asks the rewriter for one edit, and sees it through.
func (s *search) attempt(ctx context.Context) error {
	brief := rewriter.Brief{
		Base: s.base, Target: s.target, Limits: s.options.Limits, Sent: s.baseline.Sent,
		Failing: s.baseline.Failing, Passing: s.baseline.Passing, Earlier: s.notes, Comments: s.options.Advice.Comments,
	}
	var answer rewriter.Answer
	err := s.engine.Consult(ctx, len(s.base.Text())/4+rewriterTokens, func() (_ llm.Usage, err error) {
		if answer, err = s.options.Rewriter.Propose(ctx, brief); err != nil {
			err = fmt.Errorf("the rewriter: %w", err)
		}
		return answer.Usage, err
	})
	if err != nil {
		return err
	}
	c := optimizer.Candidate{Diagnosis: answer.Diagnosis, Edits: answer.Edits}
	if answer.Fault != "" {
		return s.refuse(c, errors.New(answer.Fault))
	}
	if c.Edits, err = brief.Place(c.Edits); err != nil {
		return s.refuse(c, err)
	}
	if c.Version, err = s.validate(brief, c.Edits); err != nil {
		return s.refuse(c, err)
	}
	if len(c.Edits) == 1 {
		return s.decide(ctx, s.engine.NewTest(c))
	}
	return s.decideShrunk(ctx, brief, c)
}

// validate returns the version that some edits give, unless they are refused.
func (s *search) validate(brief rewriter.Brief, edits []prompts.Edit) (prompts.Version, error) {
	v, err := brief.Validate(edits)
	if err != nil {
		return v, err
	}
	earlier := s.engine.Memory().Attempts
	for i, a := range slices.Concat(earlier, s.engine.Attempts()) {
		settled := a.Report.Verdict == gate.Rejected || a.Report.Cause == gate.TooClose || i >= len(earlier) && a.Report.Cause != gate.SetAside
		if a.Candidate == v.ID && s.engine.Stands(a) && settled {
			return prompts.Version{}, fmt.Errorf("it gives a version that was already %s (%s)", a.Report.Verdict, a.Reason)
		}
	}
	if s.declined(edits) {
		return prompts.Version{}, errors.New("a reviewer has turned this edit down")
	}
	if s.options.Writable != nil {
		if err := s.options.Writable(v); err != nil {
			return prompts.Version{}, err
		}
	}
	return v, nil
}

// declined reports that some edits give the same text as ones that were turned down.
func (s *search) declined(edits []prompts.Edit) bool {
	v, _ := s.base.Apply(edits)
	return slices.ContainsFunc(s.options.Advice.Declined, func(other []prompts.Edit) bool {
		w, err := s.base.Apply(other)
		return err == nil && w.ID == v.ID
	})
}

func (s *search) refuse(c optimizer.Candidate, why error) error {
	a, err := s.engine.Refuse(c, why)
	note := s.note(a, &optimizer.Test{})
	_, unapplied := s.base.Apply(c.Edits)
	note.Unusable = unapplied != nil
	s.notes = append(s.notes, note)
	return err
}

// decideShrunk gates an edit of several parts without those that the target does
// not need. Such a part may be there for a guard's sake, so the whole edit gets
// its turn if the shrunk one falls.
func (s *search) decideShrunk(ctx context.Context, brief rewriter.Brief, c optimizer.Candidate) error {
	whole := s.engine.NewTest(c)
	if lifts, err := s.engine.ScreenTargets(ctx, whole); err != nil || !lifts {
		whole.StopWith(err)
		return s.decide(ctx, whole)
	}
	least := whole
	for i := len(c.Edits) - 1; i >= 0 && len(least.Edits) > 1; i-- {
		edits := slices.Delete(slices.Clone(least.Edits), i, i+1)
		v, refused := s.validate(brief, edits)
		if refused != nil {
			continue
		}
		smaller := s.engine.NewTest(optimizer.Candidate{Version: v, Diagnosis: c.Diagnosis, Edits: edits})
		lifts, err := s.engine.ScreenTargets(ctx, smaller)
		dropped, why := smaller, "this part of the edit did not lift the target alone"
		switch {
		case err != nil:
			why = "the run ended while this part of the edit was tried alone"
		case lifts:
			dropped, why = least, "a part of the edit lifts the target alone"
			least = smaller
		}
		if err = cmp.Or(err, s.engine.SetAside(dropped, why)); err != nil {
			least.StopWith(err)
			return s.decide(ctx, least)
		}
	}
	if err := s.decide(ctx, least); err != nil || s.found != nil || least == whole {
		return err
	}
	return s.decide(ctx, whole)
}
