package project

import (
	"context"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

// History gives the standing of each eval that has been run since a time, worst
// first, and the ids of those that the project no longer has.
func (p *Project) History(ctx context.Context, since time.Time) (kept []review.Standing, removed []string, err error) {
	all, err := review.LoadStandings(p.Store, p.Config.Gate.Green, since)
	if err != nil {
		return nil, nil, err
	}
	isRemoved := p.Removed(ctx)
	kept = all[:0]
	for _, s := range all {
		if isRemoved(s) {
			removed = append(removed, s.ID)
		} else {
			kept = append(kept, s)
		}
	}
	return kept, removed, nil
}

// Removed returns a test for evals that the project lacks now, and that have
// not been run since. It starts no process, and picks none if the evals do not load.
func (p *Project) Removed(ctx context.Context) func(review.Standing) bool {
	evals, err := p.KnownEvals(ctx)
	listed, known := time.Now(), suite.ByID(evals)
	return func(s review.Standing) bool {
		_, isKnown := known[s.ID]
		return err == nil && !isKnown && (len(s.Points) == 0 || s.Points[len(s.Points)-1].At.Before(listed))
	}
}

// Standing is History for the named eval. It looks among the stored evals, which
// may since have been removed, and among the project's, which may never have been run.
func (p *Project) Standing(ctx context.Context, name string, since time.Time) (review.Standing, error) {
	all, err := review.LoadStandings(p.Store, p.Config.Gate.Green, since)
	if err != nil {
		return review.Standing{}, err
	}
	stored := make([]suite.Eval, len(all))
	for i, s := range all {
		stored[i].ID = s.ID
	}
	e, err := suite.Find(stored, name)
	if err == nil {
		return all[slices.IndexFunc(all, func(s review.Standing) bool { return s.ID == e.ID })], nil
	}
	if evals, loadErr := p.KnownEvals(ctx); loadErr == nil {
		e, err = suite.Find(evals, name)
	}
	return review.Assess(e.ID, nil, p.Config.Gate.Green), badinput.Mark(err)
}
