package project

import (
	"context"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

// History gives the health of the evals that have been run since a time, and
// the ids of those that it leaves out because the project no longer has them.
func (p *Project) History(ctx context.Context, since time.Time) (h review.Standings, removed []string, err error) {
	h, err = review.LoadStandings(p.Store, p.Config.Gate.Green, since)
	if err != nil {
		return h, nil, err
	}
	evals, _ := p.KnownEvals(ctx) // the past stays readable when they are not
	h.Compare(fingerprintsOf(evals))
	isRemoved := lacking(evals)
	kept := h.Evals[:0]
	for _, s := range h.Evals {
		if isRemoved(s) {
			removed = append(removed, s.ID)
		} else {
			kept = append(kept, s)
		}
	}
	h.Evals = kept
	return h, removed, nil
}

func fingerprintsOf(evals []suite.Eval) map[string]string {
	fingerprints := make(map[string]string, len(evals))
	for _, e := range evals {
		fingerprints[e.ID] = e.Fingerprint
	}
	return fingerprints
}

// lacking returns a test for evals that are not among the project's, and that
// have not been run since. It picks none if those did not load.
func lacking(evals []suite.Eval) func(review.Standing) bool {
	listed, known := time.Now(), suite.ByID(evals)
	return func(s review.Standing) bool {
		_, isKnown := known[s.ID]
		return len(evals) > 0 && !isKnown && (len(s.Points) == 0 || s.Points[len(s.Points)-1].At.Before(listed))
	}
}

// HistoryOf is History for the named eval. It looks among the stored evals, which
// may since have been removed, and among the project's, which may never have been run.
func (p *Project) HistoryOf(ctx context.Context, name string, since time.Time) (review.Standings, error) {
	h, err := review.LoadStandings(p.Store, p.Config.Gate.Green, since)
	if err != nil {
		return h, err
	}
	stored := make([]suite.Eval, len(h.Evals))
	for i, s := range h.Evals {
		stored[i].ID = s.ID
	}
	evals, loadErr := p.KnownEvals(ctx)
	e, err := suite.Find(stored, name)
	if err == nil {
		h.Evals = slices.DeleteFunc(h.Evals, func(s review.Standing) bool { return s.ID != e.ID })
		h.Evals[0].Removed = lacking(evals)(h.Evals[0])
		h.Compare(fingerprintsOf(evals))
		return h, nil
	}
	if loadErr == nil {
		e, err = suite.Find(evals, name)
	}
	h.Evals = []review.Standing{review.Assess(e.ID, h.Version, nil, p.Config.Gate.Green)}
	return h, badinput.Mark(err)
}
