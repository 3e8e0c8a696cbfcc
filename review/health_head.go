package review

import (
	"slices"
	"time"

	"github.com/promptopt/promptopt/store"
)

// A head is the current prompt, which an eval's state is about.
type head struct {
	// Move is its first time in the user's files. It is zero in a store with no head.
	store.Move
	// proof holds, by eval, the trials that fixes made on it while it was a candidate.
	proof map[string][]store.Point
}

// loadHead leaves out the proof of a version that became the head before a time.
func loadHead(s *store.Store, since time.Time) (h head, err error) {
	moves, err := s.Moves(0)
	if len(moves) == 0 {
		return h, err
	}
	for _, m := range moves {
		if m.Version == moves[0].Version {
			h.Move = m
		}
	}
	verdict, err := Verdict(s, h.Version)
	if verdict == nil || h.At.Before(since) {
		return h, err
	}
	node, err := s.Version(h.Version)
	if err != nil {
		return h, err
	}
	h.proof = map[string][]store.Point{}
	// The two differ where a fix was interrupted, or the edit was gated again.
	for _, run := range slices.Compact([]string{node.Run, verdict.Run}) {
		if err := h.addProof(s, run); err != nil {
			return h, err
		}
	}
	return h, nil
}

func (h head) addProof(s *store.Store, id string) error {
	if id == "" {
		return nil
	}
	run, err := s.Run(id)
	if err != nil {
		return err
	}
	tallies, err := s.Tallies(id)
	for _, t := range tallies {
		if t.Version == h.Version {
			h.proof[t.Eval] = append(h.proof[t.Eval], store.Point{
				Run: run.ID, Kind: run.Kind, At: h.At, Version: t.Version, Model: run.Model, Fingerprint: t.Fingerprint, Counts: t.Counts,
			})
		}
	}
	return err
}

// withProof puts the proof in an eval's points, where the head was applied.
func (h head) withProof(id string, points []store.Point) []store.Point {
	at := slices.IndexFunc(points, func(p store.Point) bool { return p.Version == h.Version || p.At.After(h.At) })
	if at < 0 {
		at = len(points)
	}
	return slices.Insert(points, at, h.proof[id]...)
}

// assess is Assess, with the state as of the eval's last trials on the head.
func (h head) assess(id string, points []store.Point, green float64) Standing {
	s := Assess(id, points, green)
	end := len(s.Points)
	for h.Version != "" && end > 0 && s.Points[end-1].Version != h.Version {
		end--
	}
	if end < len(s.Points) {
		then := Assess(id, s.Points[:end], green)
		s.Condition, s.Now, s.Best, s.Stale = then.Condition, then.Now, then.Best, end == 0
	}
	return s
}
