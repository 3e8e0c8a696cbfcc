package review

import (
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A State says where a version came from and what became of it.
type State string

// The states of a version.
const (
	// ByHand is a version that no fix wrote.
	ByHand State = "by-hand"
	// Applied is a proposal that has been in the user's files.
	Applied State = "applied"
	// AppliedUnproven has been in the user's files, though the gate did not accept it.
	AppliedUnproven State = "applied-unproven"
	Proposed        State = "proposed"
	Undecided       State = "undecided"
	Rejected        State = "rejected"
)

// A Version is one prompt in the lineage.
type Version struct {
	ID     string    `json:"id"`
	Parent string    `json:"parent,omitempty"`
	At     time.Time `json:"at"`
	State  State     `json:"state"`
	// Head marks the version that was last seen in the user's files.
	Head bool `json:"head,omitempty"`
	// Diff is against the parent; the first version is all additions.
	Diff Diff `json:"diff"`
	// Candidate is the latest fix's evidence on it, if a fix wrote it.
	Candidate *Candidate     `json:"candidate,omitempty"`
	Parts     []prompts.Part `json:"parts"`
	// Next is for the command that shows the version to set.
	Next []Step `json:"next,omitempty"`
}

// Verdict returns the attempt that has the last word on a version: the latest
// in which a fix put it to the gate, or else one in which it was refused. It is
// nil for a version that no fix wrote.
func Verdict(s *store.Store, version string) (*optimizer.Attempt, error) {
	tried, err := s.Tried(version)
	tried = slices.DeleteFunc(tried, func(a optimizer.Attempt) bool { return a.Target == "" })
	if len(tried) == 0 {
		return nil, err
	}
	return &tried[max(slices.IndexFunc(tried, func(a optimizer.Attempt) bool { return !a.Refused }), 0)], err
}

// LoadVersion reports on a stored version.
func LoadVersion(s *store.Store, id string) (Version, error) {
	node, err := s.Version(id)
	if err != nil {
		return Version{}, err
	}
	moves, err := s.Moves(0)
	if err != nil {
		return Version{}, err
	}
	return versionOf(s, node, moves)
}

// LoadLineage lists up to limit versions, newest first, or all of them when it
// is 0. Unless all is set, candidates that were neither accepted nor applied
// are left out.
func LoadLineage(s *store.Store, limit int, all bool) ([]Version, error) {
	nodes, err := s.Versions(0)
	if err != nil {
		return nil, err
	}
	moves, err := s.Moves(0)
	if err != nil {
		return nil, err
	}
	versions := []Version{}
	for _, node := range nodes {
		v, err := versionOf(s, node, moves)
		if err != nil {
			return nil, err
		}
		if !all && (v.State == Rejected || v.State == Undecided) {
			continue
		}
		if versions = append(versions, v); len(versions) == limit {
			break
		}
	}
	return versions, nil
}

func versionOf(s *store.Store, node optimizer.Node, moves []store.Move) (Version, error) {
	v := Version{ID: node.ID, Parent: node.Parent, At: node.At, State: ByHand, Parts: node.Parts}
	moved := slices.IndexFunc(moves, func(m store.Move) bool { return m.Version == node.ID })
	v.Head = moved == 0

	var parent optimizer.Node
	if node.Parent != "" {
		var err error
		if parent, err = s.Version(node.Parent); err != nil {
			return v, err
		}
	}
	v.Diff = DiffOf(parent.Version, node.Version)
	if node.Target == "" {
		return v, nil
	}
	a, err := Verdict(s, node.ID)
	if a == nil {
		v.State = stateOf(gate.Undecided, moved >= 0)
		return v, err
	}
	v.State = stateOf(a.Report.Verdict, moved >= 0)
	v.Candidate, err = LoadCandidate(s, *a)
	return v, err
}

func stateOf(verdict gate.Verdict, applied bool) State {
	switch {
	case applied && verdict == gate.Accepted:
		return Applied
	case applied:
		return AppliedUnproven
	case verdict == gate.Accepted:
		return Proposed
	case verdict == gate.Rejected:
		return Rejected
	}
	return Undecided
}
