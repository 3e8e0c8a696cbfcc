package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// recentDays is how far back an eval's chart and failures go at first. It counts
// from the eval's latest run, so that a store which has lain idle still has
// something to show. States never depend on it.
const recentDays = 90

type suitePage struct {
	Latest *review.Run
	// Current is the change whose text the states are about.
	Current     string
	ChangedNote string
	Waiting     []review.Node
	Total       int
	Filters     []filter
	Search      string
	State       review.Condition
	Rows        []review.Standing
	Pager       *pager
}

type filter struct {
	Condition review.Condition
	Count     int
}

func (p Project) suite(r *http.Request) (page, error) {
	runs, err := review.LoadRuns(p.Store, 1)
	if err != nil {
		return page{}, err
	}
	health, err := review.LoadStandings(p.Store, p.Green, time.Time{})
	if err != nil {
		return page{}, err
	}
	health.Compare(p.Fingerprints)
	all := health.Evals
	if len(runs) > 0 {
		all = append(all, p.neverRun(health)...)
	}
	if p.Removed != nil {
		all = slices.DeleteFunc(all, p.Removed)
	}
	d := suitePage{
		Current: health.ID, ChangedNote: health.ChangedNote(), Total: len(all), Filters: filtersOf(all),
		Search: r.FormValue("q"), State: review.Condition(r.FormValue("state")), Pager: pagerOf(r, 100),
	}
	if len(runs) > 0 {
		d.Latest = &runs[0]
	}
	words := strings.Fields(strings.ToLower(d.Search))
	d.Rows = cut(d.Pager, slices.DeleteFunc(all, func(s review.Standing) bool {
		return d.State != "" && s.Condition != d.State ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(s.ID), word) })
	}))
	d.Waiting, err = review.LoadWaiting(p.Store)
	return page{template: "suite", Section: "suite", Title: "Suite", Data: d}, err
}

// neverRun gives a standing to each of the project's evals that has none.
func (p Project) neverRun(h review.Standings) (added []review.Standing) {
	has := map[string]bool{}
	for _, s := range h.Evals {
		has[s.ID] = true
	}
	for _, id := range p.Evals {
		if !has[id] {
			added = append(added, review.Assess(id, h.Version, nil, p.Green))
		}
	}
	return added
}

// filtersOf counts the conditions of standings that are sorted by them.
func filtersOf(standings []review.Standing) (filters []filter) {
	for _, s := range standings {
		if n := len(filters); n == 0 || filters[n-1].Condition != s.Condition {
			filters = append(filters, filter{Condition: s.Condition})
		}
		filters[len(filters)-1].Count++
	}
	return filters
}

type evalPage struct {
	review.Eval
	All         bool
	Days        int
	Chart       chart
	ChangedNote string
}

func (p Project) eval(r *http.Request) (page, error) {
	d := evalPage{All: r.URL.Query().Has("all"), Days: recentDays}
	days := recentDays
	if d.All {
		days = 0
	}
	var err error
	if d.Eval, err = review.LoadEval(p.Store, r.FormValue("id"), p.Green, days); err != nil {
		return page{}, err
	}
	d.Removed = p.Removed != nil && p.Removed(d.Standing)
	if !d.Stored && (p.Removed == nil || d.Removed) {
		return page{}, fmt.Errorf("eval %q is %w", d.ID, store.ErrNotFound)
	}
	alone := review.Standings{Version: d.Version, Evals: []review.Standing{d.Standing}}
	alone.Compare(p.Fingerprints)
	d.ChangedNote = alone.ChangedNote()
	d.Chart = chartOf(d.Standing, d.First, p.Green)
	return page{template: "eval", Section: "suite", Title: d.ID, Data: d}, nil
}

func (p Project) trial(r *http.Request) (page, error) {
	t, err := p.Store.Trial(r.PathValue("id"))
	return page{template: "trial", Section: "suite", Title: "Trial " + t.ID, Data: t}, err
}
