package review

import (
	"cmp"
	"errors"
	"slices"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/store"
)

// addResumed gives a run's cost that of the runs which it goes on from.
func (r *Run) addResumed(s *store.Store, ids []string) error {
	all := r.Cost
	for _, id := range ids {
		earlier, err := s.Run(id)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		all.add(runOf(earlier).Cost)
		r.Cost.Resumed++
	}
	if r.Cost.Resumed > 0 {
		r.Cost.Total = &all
	}
	return nil
}

// samples is [store.Store.Samples] for a run together with those that it goes on from.
func samples(s *store.Store, run, version, eval string) (found store.Samples, _ error) {
	stored, err := s.Run(run)
	if err != nil {
		return found, err
	}
	for _, id := range slices.Backward(slices.Concat(stored.Resumes, []string{run})) {
		more, err := s.Samples(id, version, eval)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return found, err
		}
		found = store.Samples{Failing: cmp.Or(found.Failing, more.Failing), Passing: cmp.Or(found.Passing, more.Passing)}
	}
	return found, nil
}

// atTheGate returns the attempt that a run with no ending is, or was, testing.
func atTheGate(stored store.Run, attempts []optimizer.Attempt) *optimizer.Attempt {
	if stored.Ending != "" || len(attempts) == 0 || attempts[len(attempts)-1].Report.Cause != gate.Unfinished {
		return nil
	}
	return &attempts[len(attempts)-1]
}
