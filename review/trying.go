package review

import (
	"cmp"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/store"
)

// Trying is a candidate that has no verdict yet.
type Trying struct {
	Diagnosis string
	Diff      Diff
	// Target and Others are its trials in this run.
	Target, Others Tally
}

// LoadTrying returns the candidate that a running fix has at the gate, or nil.
func LoadTrying(s *store.Store, r Run) (*Trying, error) {
	if r.Ending != Running || r.Kind != optimizer.KindFix {
		return nil, nil
	}
	run, err := s.Run(r.ID)
	if err != nil {
		return nil, err
	}
	memory, err := s.Recall(run.Base, run.Target, nil)
	c := memory.Ledger.AtGate()
	if c == nil {
		return nil, err
	}
	base, baseErr := s.Version(run.Base)
	tallies, err := s.Tallies(r.ID)
	var target, others gate.Counts
	for _, t := range tallies {
		switch {
		case t.Version != c.Version.ID:
		case t.Eval == run.Target:
			target = target.Plus(t.Counts)
		default:
			others = others.Plus(t.Counts)
		}
	}
	return &Trying{c.Diagnosis, DiffOf(base.Version, c.Version), TallyOf(target), TallyOf(others)}, cmp.Or(baseErr, err)
}
