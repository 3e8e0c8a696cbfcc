package review

import (
	"slices"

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
	Node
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
	listed, err := nodeOf(s, node, moves)
	if err != nil {
		return Version{}, err
	}
	return versionOf(s, listed)
}

// LoadLineage is LoadNodes with each version's diff and evidence. Unless all is set, its scope is Kept.
func LoadLineage(s *store.Store, limit int, all bool) ([]Version, error) {
	scope := Kept
	if all {
		scope = Candidates
	}
	nodes, err := LoadNodes(s, scope, 0, limit)
	versions := make([]Version, len(nodes))
	for i := 0; i < len(nodes) && err == nil; i++ {
		versions[i], err = versionOf(s, nodes[i])
	}
	return versions, err
}

func versionOf(s *store.Store, n Node) (v Version, err error) {
	stored, err := s.Version(n.ID)
	if err != nil {
		return v, err
	}
	v = Version{Node: n, Parts: stored.Parts}
	if v.Diff, err = diffFromParent(s, stored); err != nil || n.Target == "" {
		return v, err
	}
	a, err := Verdict(s, n.ID)
	if a != nil {
		v.Candidate, err = LoadCandidate(s, *a)
	}
	return v, err
}

func diffFromParent(s *store.Store, v optimizer.Node) (_ Diff, err error) {
	var parent optimizer.Node
	if v.Parent != "" {
		parent, err = s.Version(v.Parent)
	}
	return DiffOf(parent.Version, v.Version), err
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
