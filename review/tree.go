package review

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/store"
)

// A Node is a version in a list: enough to tell it apart, without its evidence.
type Node struct {
	ID     string    `json:"id"`
	Parent string    `json:"parent,omitempty"`
	At     time.Time `json:"at"`
	State  State     `json:"state"`
	// Head marks the version that was last seen in the user's files.
	Head bool `json:"head,omitempty"`
	// Gist is what it changed, on one line.
	Gist string `json:"-"`
	// Target and Reason are set when a fix wrote it.
	Target, Reason string `json:"-"`
}

// A Scope says which versions to list.
type Scope string

// The scopes.
const (
	// Kept is the versions that were proposed, have been in the user's files, or were the base of a check.
	Kept       Scope = "kept"
	Proposals  Scope = "proposals"
	Candidates Scope = "all"
)

// LoadNodes lists up to limit versions, newest first, after skipping some.
// A limit of 0 lists all. Its cost does not grow with the candidates left out.
func LoadNodes(s *store.Store, scope Scope, skip, limit int) ([]Node, error) {
	moves, err := s.Moves(0)
	if err != nil {
		return nil, err
	}
	stored, err := storedIn(s, scope, moves, skip, cmp.Or(limit, math.MaxInt32))
	if err != nil {
		return nil, err
	}
	nodes := make([]Node, len(stored))
	for i, v := range stored {
		if nodes[i], err = nodeOf(s, v, moves); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// LoadWaiting lists those of the latest five proposals that a person has yet to
// decide on: each is in a live request, or in none and made on the head.
func LoadWaiting(s *store.Store) (waiting []Node, err error) {
	proposals, err := s.Proposals(5)
	if err != nil {
		return nil, err
	}
	moves, err := s.Moves(0)
	if err != nil || len(moves) == 0 {
		return nil, err
	}
	requests, err := s.RequestsByVersion()
	for _, a := range proposals {
		waits := a.Base == moves[0].Version
		if r, sent := requests[a.Candidate]; sent {
			waits = r.Live()
		}
		applied := slices.ContainsFunc(moves, func(m store.Move) bool { return m.Version == a.Candidate })
		if waits && !applied && !slices.ContainsFunc(waiting, func(n Node) bool { return n.ID == a.Candidate }) {
			waiting = append(waiting, Node{ID: a.Candidate, Parent: a.Base, At: a.At, State: Proposed, Gist: gist(a.Edits), Target: a.Target, Reason: a.Reason})
		}
	}
	return waiting, err
}

func storedIn(s *store.Store, scope Scope, moves []store.Move, skip, limit int) ([]optimizer.Node, error) {
	if scope == Candidates {
		all, err := s.Versions(skip + limit)
		return all[min(skip, len(all)):], err
	}
	proposals, err := s.Proposals(0)
	if err != nil {
		return nil, err
	}
	var sightings []store.Move
	for _, a := range proposals {
		sightings = append(sightings, store.Move{Version: a.Candidate, At: a.At})
	}
	if scope == Kept {
		runs, err := s.Runs(0)
		if err != nil {
			return nil, err
		}
		sightings = slices.Concat(moves, sightings)
		for _, r := range runs {
			if r.Kind == optimizer.KindCheck {
				sightings = append(sightings, store.Move{Version: r.Base, At: r.Started})
			}
		}
	}
	ids := byFirstSighting(sightings)
	var stored []optimizer.Node
	for _, id := range ids[min(skip, len(ids)):min(skip+limit, len(ids))] {
		v, err := s.Version(id)
		if err != nil {
			return nil, err
		}
		stored = append(stored, v)
	}
	return stored, nil
}

// byFirstSighting orders versions newest first. One that came back keeps its
// first place, below its children.
func byFirstSighting(sightings []store.Move) []string {
	slices.SortStableFunc(sightings, func(a, b store.Move) int { return b.At.Compare(a.At) })
	var ids []string
	seen := map[string]bool{}
	for _, m := range slices.Backward(sightings) {
		if !seen[m.Version] {
			ids, seen[m.Version] = append(ids, m.Version), true
		}
	}
	slices.Reverse(ids)
	return ids
}

func nodeOf(s *store.Store, v optimizer.Node, moves []store.Move) (n Node, err error) {
	moved := slices.IndexFunc(moves, func(m store.Move) bool { return m.Version == v.ID })
	n = Node{ID: v.ID, Parent: v.Parent, At: v.At, State: ByHand, Head: moved == 0, Target: v.Target}
	if v.Target != "" {
		a, err := Verdict(s, v.ID)
		if err != nil {
			return n, err
		}
		a = cmp.Or(a, &optimizer.Attempt{Report: gate.Report{Verdict: gate.Undecided}})
		n.State, n.Gist, n.Reason = stateOf(a.Report.Verdict, moved >= 0), gist(a.Edits), a.Reason
	}
	if n.Gist == "" {
		var d Diff
		d, err = diffFromParent(s, v)
		n.Gist = d.FirstChange()
	}
	return n, err
}
