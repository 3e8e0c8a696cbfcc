package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
)

// A Move is a change's arrival in the user's files, where it becomes the head.
// It is stored as it stands here, so fields may be added but never renamed.
type Move struct {
	Version string `json:"version"`
	Change  string `json:"change"`
	// Elsewhere marks an arrival on the base branch instead, which leaves the head alone.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Brings, Undoes and Rewords name the other fixes whose edits the step put
	// in, took out, and changed in part.
	Brings  []string  `json:"brings,omitempty"`
	Undoes  []string  `json:"undoes,omitempty"`
	Rewords []string  `json:"rewords,omitempty"`
	At      time.Time `json:"at"`
}

const moves table[Move] = "moves"

// A Lineage is all the changes, and the moves of the head, each in the order that they were stored.
type Lineage struct {
	Changes []Change
	Moves   []Move
	// Others are the base branch's moves or, for a reader who takes that for the head, those of the user's files.
	Others []Move
}

// Lineage reads the whole of it, without the texts.
func (s *Store) Lineage() (Lineage, error) {
	return query(s, func(t tx) Lineage { return t.lineage(s.readsElsewhere(t)) })
}

// OnBase returns the store for a reader who takes the base branch for the head,
// once a run has been made there. Nobody may ever pull the work tree beside a daemon.
func (s *Store) OnBase() *Store {
	return &Store{dir: s.dir, live: map[string]*flock.Flock{}, onBase: true, Locator: s.Locator}
}

func (s *Store) readsElsewhere(t tx) bool { return s.onBase && t.lastMove(true).Version != "" }

func (t tx) lineage(elsewhere bool) Lineage {
	return Lineage{
		Changes: collect(t.ascend(arrivals, nil), 0, func(_, id []byte) Change { return t.withGatings(t.change(string(id))) }),
		Moves:   t.movesOf(elsewhere),
		Others:  t.movesOf(!elsewhere),
	}
}

func (t tx) movesOf(elsewhere bool) (list []Move) {
	for _, m := range moves.all(t) {
		if m.Elsewhere == elsewhere {
			list = append(list, m)
		}
	}
	return list
}

// Arrivals gives, for each change whose edit is in the user's files, the move that last put it there.
func (l Lineage) Arrivals() map[string]Move {
	in := map[string]Move{}
	for _, m := range l.Moves {
		for _, id := range m.Undoes {
			delete(in, id)
		}
		for _, id := range append([]string{m.Change}, m.Brings...) {
			in[id] = m
		}
	}
	return in
}

// Observe makes v the head, as the version that the user's files hold. Stored
// changes that lead there from the last head arrive with it, and otherwise the
// step is a new change by hand. Nothing is written when v is the head already.
func (s *Store) Observe(v prompts.Version, at time.Time) error {
	if head, err := s.Head(); err != nil || head != "" && head == v.ID {
		return err
	}
	return s.update(func(t tx) { t.putNode(optimizer.Node{Version: v, At: at}) })
}

// Wrote is Observe for a change that promptopt has written to the files itself.
func (s *Store) Wrote(id string, at time.Time) error {
	return s.update(func(t tx) {
		if c := t.findChange(id); c.From == t.lastMove(false).Version {
			t.history(false).move(c, at)
		} else {
			t.putNode(optimizer.Node{Version: t.text(c.To), At: at})
		}
	})
}

// Committed places a version that the store has not seen, but git has: it
// follows the head of the time. next is the id of the version in the files now.
func (s *Store) Committed(v prompts.Version, at time.Time, next string) error {
	return s.update(func(t tx) {
		head := t.lastMove(false)
		if head.Version == "" || t.get(versions, []byte(v.ID)) != nil {
			return
		}
		if !head.At.After(at) && head.Version != next {
			t.putNode(optimizer.Node{Version: v, At: at})
			return
		}
		c := changeRecord{To: v.ID, By: ByHand, At: at}
		for _, m := range t.movesOf(false) {
			if !m.At.After(at) && m.Version != next {
				c.From = m.Version
			}
		}
		t.addText(v)
		t.addChange(c)
	})
}

// Head returns the id of the version that was last seen in the user's files, or "".
func (s *Store) Head() (string, error) {
	head, err := s.Current()
	return head.Version, err
}

// Current returns the head's move, which names both its change and its version. It is zero if there is none.
func (s *Store) Current() (Move, error) {
	return query(s, func(t tx) Move { return t.lastMove(s.readsElsewhere(t)) })
}

// ChangeAt returns the id of the change that had last brought a version to the
// user's files or the base branch at some time. If none had, that is the version's own.
func (s *Store) ChangeAt(version string, at time.Time) (string, error) {
	return query(s, func(t tx) string {
		last := Move{Change: version}
		if t.get(bucket(changes), key(nthID(version, 1))) == nil {
			return version
		}
		for _, m := range moves.all(t) {
			if m.Version == version && !m.At.After(at) && !m.At.Before(last.At) {
				last = m
			}
		}
		return last.Change
	})
}

// Moves lists the moves of the head, newest first.
func (s *Store) Moves(limit int) ([]Move, error) {
	return query(s, func(t tx) (list []Move) {
		list = t.movesOf(s.readsElsewhere(t))
		slices.Reverse(list)
		return list[:min(cmp.Or(limit, len(list)), len(list))]
	})
}

// lastMove is the latest in the user's files, or else on the base branch. It is zero if there is none.
func (t tx) lastMove(elsewhere bool) Move {
	for _, m := range moves.newest(t) {
		if m.Elsewhere == elsewhere {
			return m
		}
	}
	return Move{}
}

func (t tx) wasHead(change string) bool {
	for _, m := range moves.newest(t) {
		if m.Change == change && !m.Elsewhere {
			return true
		}
	}
	return false
}

// putNode stores a candidate or, when n has no parent, a version that was read from files.
func (t tx) putNode(n optimizer.Node) {
	t.addText(n.Version)
	head := t.lastMove(false).Version
	switch {
	case n.Parent != "" && n.Run != "":
		t.addCandidate(n)
	case n.Parent != "":
		t.mention(n)
	case n.Elsewhere && head != "":
		h := t.history(true)
		if len(h.Moves) == 0 {
			h.branchOff(n.ID)
		}
		h.arrive(n.ID, n.At)
	case head != n.ID:
		t.history(false).arrive(n.ID, n.At)
	}
}

// mention stores a version that a run only refers to, unless it is known.
func (t tx) mention(n optimizer.Node) {
	t.addText(n.Version)
	if len(slices.Collect(t.reaching(n.ID))) == 0 {
		t.addChange(changeRecord{From: n.Parent, To: n.ID, By: ByHand, Why: n.Why, At: n.At})
	}
}
