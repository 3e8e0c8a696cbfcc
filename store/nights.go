package store

import (
	"encoding/json"
	"time"

	"github.com/promptopt/promptopt/optimizer"
)

// A Night is one unattended night, which may have taken several starts.
type Night struct {
	// N counts from 1. It is 0 until the night is first stored.
	N       int       `json:"n"`
	Started time.Time `json:"started"`
	// Runs lists the ids of its runs, in order.
	Runs []string `json:"runs,omitempty"`
	// Summary is its report, and is empty until it has come to an end.
	Summary json.RawMessage `json:"summary,omitempty"`
}

const nights table[nightRecord] = "nights"

type nightRecord struct {
	N       int             `json:"n"`
	Started time.Time       `json:"started"`
	Runs    []string        `json:"runs,omitempty"`
	Summary json.RawMessage `json:"summary,omitempty"`
}

// PutNight stores a night, and numbers it if it is new.
func (s *Store) PutNight(n *Night) error {
	record := nightRecord(*n)
	err := s.update(func(t tx) {
		if record.N == 0 {
			record.N = numberAt(t.next(bucket(nights)))
		}
		nights.put(t, key{}.number(record.N), record)
	})
	if err == nil {
		n.N = record.N
	}
	return err
}

// Nights lists the nights, newest first.
func (s *Store) Nights(limit int) ([]Night, error) {
	return query(s, func(t tx) []Night {
		return collect(nights.newest(t), limit, func(_ []byte, r nightRecord) Night { return Night(r) })
	})
}

// A Watch is how far the daemon has got: every start of Schedule up to Until is dealt with.
type Watch struct {
	Schedule string
	Until    time.Time
}

const watches table[watchRecord] = "watches"

type watchRecord struct {
	Schedule string    `json:"schedule"`
	Until    time.Time `json:"until"`
}

// PutWatch replaces the daemon's watch.
func (s *Store) PutWatch(w Watch) error {
	return s.update(func(t tx) { watches.put(t, key("daemon"), watchRecord(w)) })
}

// Watch returns the daemon's watch, which is zero if none has run.
func (s *Store) Watch() (Watch, error) {
	return query(s, func(t tx) Watch {
		w, _ := watches.get(t, key("daemon"))
		return Watch(w)
	})
}

// givesPoints returns a test of whether a run was of the prompt that the user
// had. A check is not, and nor is a fix on top of a proposal that is still open.
func (t tx) givesPoints() func(runRecord) bool {
	headSince := map[string]time.Time{}
	for _, m := range moves.newest(t) {
		headSince[m.Version] = m.At
	}
	return func(r runRecord) bool {
		since, wasHead := headSince[r.Base]
		return r.is(optimizer.KindRun) || r.is(optimizer.KindFix) && wasHead && !since.After(r.Started)
	}
}
