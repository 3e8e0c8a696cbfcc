package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite"
)

// An Eval is what the store knows of one eval since some time.
type Eval struct {
	Standing
	// Failures are the reasons for its fails and errors, commonest first.
	Failures []Failure
	// Samples are from the version that it was last run on.
	store.Samples
	// Fixes are the runs that had it as their target, newest first.
	Fixes []Run
}

// A Failure is one reason, summed over runs. Its Trial is from the latest of them.
type Failure struct {
	store.Reason
	Last time.Time
}

// LoadEval reports on an eval from the runs that started at or after a time.
// One that has never been run on the user's prompt is Unmeasured.
func LoadEval(s *store.Store, id string, green float64, since time.Time) (Eval, error) {
	h, err := loadHead(s, since)
	if err != nil {
		return Eval{}, err
	}
	series, err := s.Series(id, 0)
	if series = h.withProof(id, series); err != nil || len(series) == 0 {
		return Eval{Standing: Assess(id, nil, green)}, err
	}
	latest := series[len(series)-1].Version
	series = slices.DeleteFunc(series, func(p store.Point) bool { return p.At.Before(since) })
	e := Eval{Standing: h.assess(id, series, green), Failures: failuresOf(series)}
	if e.Samples, err = s.Samples("", latest, id); err != nil {
		return e, err
	}
	runs, err := LoadRuns(s, 0)
	e.Fixes = slices.DeleteFunc(runs, func(r Run) bool { return r.Target != id || r.Started.Before(since) })
	return e, err
}

func failuresOf(series []store.Point) []Failure {
	var failures []Failure
	index := map[store.Reason]int{}
	for _, p := range slices.Backward(series) {
		for _, r := range p.Reasons {
			key := store.Reason{Outcome: r.Outcome, Text: r.Text}
			if i, ok := index[key]; ok {
				failures[i].Count += r.Count
			} else if r.Outcome != suite.Skip {
				index[key], failures = len(failures), append(failures, Failure{r, p.At})
			}
		}
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(b.Count, a.Count) })
	return failures
}
