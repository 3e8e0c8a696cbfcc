package project

import (
	"fmt"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/web"
	"github.com/promptopt/promptopt/store"
)

// A lastNight is what the last night that ended saw of the base branch.
type lastNight struct {
	review.NightReport
	// ran holds its evals, and is nil unless it ran the whole suite of a commit.
	ran map[string]bool
}

// turnToBase makes pages go by the last night, except in what has changed in the
// work tree since. A store that cannot be read changes nothing, and the page tells of it.
func (f *follower) turnToBase(pages *web.Project) {
	s := f.project.Store
	// A night may end after later ones that could not start beside it.
	latest, _ := s.Nights(10)
	var ended []int
	for _, n := range latest {
		if len(n.Summary) > 0 {
			ended = append(ended, n.N)
		}
	}
	if changed(&f.nightsStamp, fmt.Sprint(ended)) {
		f.night = readLastNight(s)
	}
	night, lacks, had := f.night, f.lacks, f.had
	if f.edited.IsZero() || f.edited.Before(night.Started) {
		pages.Store = s.OnBase()
	}
	if night.Commit == "" {
		return
	}
	pages.Removed = func(e review.Standing) bool {
		// An eval that the work tree never had may be the base branch's.
		if lacks != nil && lacks(e) && (had[e.ID] || len(e.Points) == 0) {
			return true
		}
		return night.ran != nil && !night.ran[e.ID] && len(e.Points) > 0 && e.Points[len(e.Points)-1].At.Before(night.Started)
	}
}

func readLastNight(s *store.Store) (n lastNight) {
	n.NightReport, _ = review.LastNight(s)
	record, _ := s.Night(n.N)
	ran, evals := map[string]bool{}, 0
	for _, id := range record.Runs {
		if r, _ := s.Run(id); r.Kind == optimizer.KindRun {
			tallies, _ := s.Tallies(id)
			for _, t := range tallies {
				ran[t.Eval] = true
			}
		}
	}
	for _, count := range n.Conditions {
		evals += count
	}
	if evals > 0 && len(ran) >= evals {
		n.ran = ran
	}
	return n
}
