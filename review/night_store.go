package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/store"
)

// A Night is a stored report, with what has happened since it was written.
type Night struct {
	NightReport
	// Runs have no evidence.
	Runs []Run
	// RequestNow is the report's request as it was last heard of, or else zero.
	RequestNow store.Request
}

// Stored is the report as the store keeps it. It lacks only what grows with the
// suite and is held elsewhere: the steady evals' rows, and the fixes' evidence.
func (n NightReport) Stored() (json.RawMessage, error) {
	n.Evals, n.Fixes = n.Notable(), slices.Clone(n.Fixes)
	for i, r := range n.Fixes {
		if n.Fixes[i].Attempts = nil; r.Candidate != nil {
			c := *r.Candidate
			c.Evals = nil
			n.Fixes[i].Candidate = &c
		}
	}
	return json.Marshal(n)
}

// SaveNight stores the report of a night that has ended or could not start, in
// place of any earlier one of that night. It numbers a new night.
func SaveNight(s *store.Store, n *NightReport) (err error) {
	record := store.Night{Started: n.Started}
	if n.N > 0 {
		if record, err = s.Night(n.N); err != nil {
			return err
		}
	}
	if n.Base, err = s.ChangeAt(n.Base, time.Now()); err != nil {
		return err
	}
	record.Draft = nil
	if record.Summary, err = n.Stored(); err == nil {
		err = s.PutNight(&record)
	}
	n.N = record.N
	return err
}

// ReadNight returns the report in a night's record.
func ReadNight(stored store.Night) (n NightReport, err error) {
	ended, text := len(stored.Summary) > 0, stored.Draft
	if ended {
		text = stored.Summary
	}
	if len(text) > 0 {
		if err := json.Unmarshal(text, &n); err != nil {
			return n, fmt.Errorf("cannot read the report of night %d: %w", stored.N, err)
		}
	}
	n.N, n.Started = stored.N, stored.Started
	switch {
	case ended:
		n.Ending = cmp.Or(n.Ending, Ended)
	case stored.Alive:
		n.Ending, n.Summary = Running, cmp.Or(n.Summary, "starting")
	default:
		n.Ending, n.Summary = optimizer.Stopped, "stopped while "+cmp.Or(n.Summary, "under way")
	}
	return n, nil
}

// LastNight returns the report of the last night that ran to its end, or a zero one.
func LastNight(s *store.Store) (NightReport, error) {
	nights, err := s.Nights(0)
	for _, stored := range nights {
		if n, err := ReadNight(stored); err != nil || n.Ending == Ended {
			return n, err
		}
	}
	return NightReport{}, err
}

// LoadNight returns the night with a number.
func LoadNight(s *store.Store, number int) (Night, error) {
	stored, err := s.Night(number)
	if err != nil {
		return Night{}, err
	}
	nights, err := loadNights(s, []store.Night{stored})
	if err != nil {
		return Night{}, err
	}
	return nights[0], nil
}

// LoadNights lists up to limit nights, newest first, after skipping some.
func LoadNights(s *store.Store, skip, limit int) ([]Night, error) {
	stored, err := s.Nights(skip + limit)
	if stored = stored[min(skip, len(stored)):]; len(stored) == 0 {
		return nil, err
	}
	return loadNights(s, stored)
}

func loadNights(s *store.Store, stored []store.Night) ([]Night, error) {
	runs, runsErr := LoadRuns(s, 0)
	requests, err := s.Requests()
	if err := cmp.Or(runsErr, err); err != nil {
		return nil, err
	}
	byID := map[string]Run{}
	for _, r := range runs {
		byID[r.ID] = r
	}
	nights := make([]Night, len(stored))
	for i, record := range stored {
		n := &nights[i]
		if n.NightReport, err = ReadNight(record); err != nil {
			return nil, err
		}
		for _, id := range record.Runs {
			if r, ok := byID[id]; ok {
				n.Runs = append(n.Runs, r)
			}
		}
		if at := slices.IndexFunc(requests, func(r store.Request) bool { return n.Request != nil && r.Branch == n.Request.Branch }); at >= 0 {
			n.RequestNow = requests[at]
		}
		if n.Cost == (Cost{}) { // its report has none yet
			for _, r := range n.Runs {
				n.Cost.add(r.Cost)
			}
		}
	}
	return nights, nil
}

// Failing lists the evals that were below green, gave no answer, or had newly fallen.
func (n NightReport) Failing() []NightEval {
	return slices.DeleteFunc(slices.Clone(n.Evals), func(e NightEval) bool { return e.Condition.Compare(Fell) > 0 })
}

// RequestState says in words what has become of a request.
func RequestState(r store.Request) string {
	if r.Beside() {
		return "merged beside another change"
	}
	return string(r.State)
}
