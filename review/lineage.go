package review

import (
	"fmt"
	"slices"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A Version is a change with the text that it ends in.
type Version struct {
	Node
	// Diff is against the text before it; the first version is all additions.
	Diff Diff `json:"diff"`
	// Candidate is the evidence that has the last word on it, if a fix wrote it.
	Candidate *Candidate `json:"candidate,omitempty"`
	// Accepted is the gate's earlier word on a proposal that it has rejected since. Its
	// diff is the change's own, while Candidate's may be that of the edit on another text.
	Accepted *Candidate     `json:"accepted,omitempty"`
	Parts    []prompts.Part `json:"parts"`
	// SameText lists the other changes that end in this text.
	SameText []string `json:"same_text,omitempty"`
	// Next is for the command that shows the version to set.
	Next []Step `json:"next,omitempty"`
}

// LoadVersion reports on the change that the start of an id, or Current, names.
func LoadVersion(s *store.Store, name string) (Version, error) {
	l, err := OpenLineage(s)
	if err != nil {
		return Version{}, err
	}
	c, err := l.Find(name)
	if err != nil {
		return Version{}, err
	}
	return l.version(c)
}

// LoadLineage is LoadNodes with each change's diff and evidence. Unless all is set, its scope is Kept.
func LoadLineage(s *store.Store, limit int, all bool) ([]Version, error) {
	scope := Kept
	if all {
		scope = Candidates
	}
	l, err := OpenLineage(s)
	if err != nil {
		return nil, err
	}
	changes := page(l.list(scope), 0, limit)
	versions := make([]Version, len(changes))
	for i := 0; i < len(changes) && err == nil; i++ {
		versions[i], err = l.version(changes[i])
	}
	return versions, err
}

func (l *Lineage) version(c store.Change) (Version, error) {
	v, err := l.withText(c, l.Node(c))
	if err != nil || v.Evidence == nil {
		return v, err
	}
	v.Candidate, err = l.candidate(*v.Evidence)
	if first := firstAcceptance(c); err == nil && first != nil && v.Candidate.Verdict == gate.Rejected {
		v.Accepted, err = l.candidate(*first)
	}
	return v, err
}

// firstAcceptance is nil for a change that was never a proposal.
func firstAcceptance(c store.Change) *optimizer.Attempt {
	if i := slices.IndexFunc(c.Gatings, func(a optimizer.Attempt) bool { return a.Report.Verdict == gate.Accepted }); i >= 0 {
		return &c.Gatings[i]
	}
	return nil
}

func (l *Lineage) candidate(gating optimizer.Attempt) (*Candidate, error) {
	a, err := l.whole(gating)
	if err != nil {
		return nil, err
	}
	return LoadCandidate(l.store, a)
}

func (l *Lineage) withText(c store.Change, n Node) (Version, error) {
	from, to, err := l.Texts(c)
	v := Version{Node: n, Parts: to.Parts, Diff: DiffOf(from, to)}
	for _, other := range l.changes {
		if other.To == c.To && other.ID != c.ID {
			v.SameText = append(v.SameText, other.ID)
		}
	}
	return v, err
}

// Texts returns the two sides of a change. The first is zero if nothing is known to have come before.
func (l *Lineage) Texts(c store.Change) (from, to prompts.Version, err error) {
	var before optimizer.Node
	if c.From != "" {
		if before, err = l.store.Version(c.From); err != nil {
			return from, to, err
		}
	}
	after, err := l.store.Version(c.To)
	return before.Version, after.Version, err
}

// whole gives a gating its evals' counts.
func (l *Lineage) whole(gating optimizer.Attempt) (optimizer.Attempt, error) {
	attempts, err := l.store.Attempts(gating.Run)
	if err != nil {
		return gating, err
	}
	if i := slices.IndexFunc(attempts, func(a optimizer.Attempt) bool { return a.N == gating.N }); i >= 0 {
		return attempts[i], nil
	}
	return gating, fmt.Errorf("attempt %d of run %s is %w", gating.N, gating.Run, store.ErrNotFound)
}

// Fix is Find for a command that wants a fix's change. Where the name is also a
// version's id and no fix made the first change to that, it gives the latest that one did.
func (l *Lineage) Fix(name string) (store.Change, error) {
	c, err := l.Find(name)
	if err != nil || len(c.Gatings) > 0 {
		return c, err
	}
	for _, other := range slices.Backward(l.changes) {
		if other.To == c.ID && len(other.Gatings) > 0 {
			return other, nil
		}
	}
	return c, nil
}

// Attempt returns the gate's last word on a change as it stands, on its own base. It is nil if there is none.
func (l *Lineage) Attempt(c store.Change) (*optimizer.Attempt, error) {
	word := lastWord(c)
	if word == nil {
		return nil, nil
	}
	a, err := l.whole(*word)
	return &a, err
}
