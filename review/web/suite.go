package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/promptopt/promptopt/review"
)

// recentDays is how far back the suite page looks. It counts from the latest
// run, so that a store which has lain idle still has something to show.
const recentDays = 90

type suitePage struct {
	Latest  *review.Run
	Days    int
	Waiting []review.Node
	Total   int
	Filters []filter
	Search  string
	State   review.Condition
	Rows    []review.Standing
	Pager   *pager
}

type filter struct {
	Condition review.Condition
	Count     int
}

// recent returns the latest run, if there is one, and when the recent days began.
func (p Project) recent() (latest *review.Run, since time.Time, err error) {
	runs, err := review.LoadRuns(p.Store, 1)
	if len(runs) == 0 {
		return nil, since, err
	}
	return &runs[0], runs[0].Started.AddDate(0, 0, -recentDays), err
}

func (p Project) suite(r *http.Request) (page, error) {
	latest, since, err := p.recent()
	if err != nil {
		return page{}, err
	}
	all, err := review.LoadStandings(p.Store, p.Green, since)
	if err != nil {
		return page{}, err
	}
	if p.Removed != nil {
		all = slices.DeleteFunc(all, p.Removed)
	}
	d := suitePage{
		Latest: latest, Days: recentDays, Total: len(all), Filters: filtersOf(all),
		Search: r.FormValue("q"), State: review.Condition(r.FormValue("state")), Pager: pagerOf(r, 100),
	}
	words := strings.Fields(strings.ToLower(d.Search))
	d.Rows = cut(d.Pager, slices.DeleteFunc(all, func(s review.Standing) bool {
		return d.State != "" && s.Condition != d.State ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(s.ID), word) })
	}))
	d.Waiting, err = review.LoadWaiting(p.Store)
	return page{template: "suite", Section: "suite", Title: "Suite", Data: d}, err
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
	All   bool
	Days  int
	Chart chart
	// MoreFailures counts the rarest reasons, which are left out.
	MoreFailures int
}

func (p Project) eval(r *http.Request) (page, error) {
	_, since, err := p.recent()
	if err != nil {
		return page{}, err
	}
	d := evalPage{All: r.URL.Query().Has("all"), Days: recentDays}
	if d.All {
		since = time.Time{}
	}
	if d.Eval, err = review.LoadEval(p.Store, r.FormValue("id"), p.Green, since); err != nil {
		return page{}, err
	}
	const mostFailures = 12
	if n := len(d.Failures); n > mostFailures {
		d.Failures, d.MoreFailures = d.Failures[:mostFailures], n-mostFailures
	}
	d.Chart = chartOf(d.Standing, p.Green)
	return page{template: "eval", Section: "suite", Title: d.ID, Data: d}, nil
}

func (p Project) trial(r *http.Request) (page, error) {
	t, err := p.Store.Trial(r.PathValue("id"))
	return page{template: "trial", Section: "suite", Title: "Trial " + t.ID, Data: t}, err
}
