package store

import (
	"fmt"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
)

// A Move is a change of the head: the version that was last read from or
// written to the user's files.
type Move struct {
	Version string    `json:"version"`
	At      time.Time `json:"at"`
}

const moves table[moveRecord] = "moves"

type moveRecord struct {
	Version string    `json:"version"`
	At      time.Time `json:"at"`
}

type versionRecord struct {
	Parts  []partRecord `json:"parts"`
	Parent string       `json:"parent,omitempty"`
	Why    string       `json:"why,omitempty"`
	Target string       `json:"target,omitempty"`
	Run    string       `json:"run,omitempty"`
	At     time.Time    `json:"at"`
}

// A partRecord holds bytes because JSON would replace invalid UTF-8 in a
// string, and the version would then fail its hash.
type partRecord struct {
	Name []byte `json:"name"`
	Text []byte `json:"text"`
}

// Observe makes v the head, as the version that the user's files hold. One that
// is new to the store joins the lineage as a child of the last head. Nothing is
// written when v is the head already.
func (s *Store) Observe(v prompts.Version, at time.Time) error {
	if head, err := s.Head(); err != nil || head != "" && head == v.ID {
		return err
	}
	return s.update(func(t tx) { t.putNode(optimizer.Node{Version: v, At: at}) })
}

// Head returns the id of the head, or "" when there is none.
func (s *Store) Head() (string, error) { return query(s, tx.head) }

// Moves lists the moves of the head, newest first.
func (s *Store) Moves(limit int) ([]Move, error) {
	return query(s, func(t tx) []Move {
		return collect(moves.newest(t), limit, func(_ []byte, m moveRecord) Move { return Move(m) })
	})
}

// Version returns one version.
func (s *Store) Version(id string) (optimizer.Node, error) {
	return query(s, func(t tx) optimizer.Node { return t.knownVersion(t.versionID(id)) })
}

// Versions lists the versions, rejected candidates too, newest first.
func (s *Store) Versions(limit int) ([]optimizer.Node, error) {
	return query(s, func(t tx) []optimizer.Node {
		return collect(t.descend(arrivals, nil), limit, func(_, id []byte) optimizer.Node { return t.knownVersion(string(id)) })
	})
}

func (t tx) versionID(prefix string) string { return t.resolve(versions, "version", prefix) }

func (t tx) head() string {
	for _, m := range moves.newest(t) {
		return m.Version
	}
	return ""
}

// putNode stores a candidate or, when n has no parent, a version from the user's files.
func (t tx) putNode(n optimizer.Node) {
	if n.Parent != "" {
		t.addVersion(n)
		return
	}
	head := t.head()
	n.Parent = head
	t.addVersion(n)
	if head != n.ID {
		moves.add(t, moveRecord{n.ID, n.At})
	}
}

// addVersion stores n unless its version is known.
func (t tx) addVersion(n optimizer.Node) {
	if prompts.New(n.Parts...).ID != n.ID {
		check(fmt.Errorf("cannot store version %q: that is not the hash of its text", n.ID))
	}
	if t.get(versions, []byte(n.ID)) != nil {
		return
	}
	t.put(versions, []byte(n.ID), deflate(toJSON(versionRecord{
		Parts:  each(n.Parts, func(p prompts.Part) partRecord { return partRecord{[]byte(p.Name), []byte(p.Text)} }),
		Parent: n.Parent, Why: n.Why, Target: n.Target, Run: n.Run, At: n.At,
	})))
	t.put(arrivals, t.next(arrivals), []byte(n.ID))
}

func (t tx) version(id string) (optimizer.Node, bool) {
	content := t.get(versions, []byte(id))
	if content == nil {
		return optimizer.Node{}, false
	}
	r := fromJSON[versionRecord](inflate(content))
	v := prompts.New(each(r.Parts, func(p partRecord) prompts.Part {
		return prompts.Part{Name: string(p.Name), Text: string(p.Text)}
	})...)
	if v.ID != id {
		panic(damage(fmt.Sprintf("the text of version %s does not match its hash", id)))
	}
	return optimizer.Node{Version: v, Parent: r.Parent, Why: r.Why, Target: r.Target, Run: r.Run, At: r.At}, true
}

// knownVersion returns a version that an index names.
func (t tx) knownVersion(id string) optimizer.Node {
	n, ok := t.version(id)
	if !ok {
		panic(damage(fmt.Sprintf("version %s is missing", id)))
	}
	return n
}
