package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/promptopt/promptopt/optimizer"
)

// errOlder means that the file must be migrated before it is read.
var errOlder = errors.New("in an earlier format")

// migrate brings the file to this release's format. It works on a copy, which
// then takes the file's place. The caller holds the lock.
func (s *Store) migrate() error {
	db, err := s.open(s.path(), true)
	if err != nil {
		return err
	}
	defer db.Close()
	return s.replace(func(next *bolt.DB) error {
		if err := copyVerified(next, db); err != nil {
			return err
		}
		return next.Update(func(btx *bolt.Tx) error {
			tx{btx}.fromFormat1()
			return tx{btx}.markFormat()
		})
	})
}

// fromFormat1 works the changes out. Format 1 kept only the first that reached
// each version, in that version's record; its attempts and moves tell of the rest.
func (t tx) fromFormat1() {
	for _, id := range collect(t.ascend(arrivals, nil), 0, func(_, id []byte) string { return string(id) }) {
		v := t.text(id)
		old := fromJSON[struct {
			Parent, Why, Target, Run string
			At                       time.Time
		}](inflate(t.get(versions, []byte(id))))
		c := changeRecord{ID: id, From: old.Parent, To: id, By: ByHand, Why: old.Why, Target: old.Target, Run: old.Run, At: old.At}
		if old.Target != "" {
			c.By = ByRewriter
		}
		changes.put(t, key(id), c)
		t.putText(v)
	}
	for _, run := range collect(runs.all(t), 0, func(k []byte, _ runRecord) key { return slices.Clone(k) }) {
		r := t.run(run)
		// Format 1 did not mark unobserved trials, but no pass is had for nothing.
		if r.Uncounted = slices.ContainsFunc(t.tallies(run), func(t Tally) bool { return t.Pass > 0 && t.Usage.Tokens() == 0 }); r.Uncounted {
			runs.put(t, run, r)
		}
		if r.is(optimizer.KindFix) {
			for _, a := range t.attempts(run) {
				t.addGating(a)
			}
		}
	}
	old := collect(moves.all(t), 0, func(_ []byte, m Move) Move { return m })
	check(t.bolt.DeleteBucket([]byte(moves)))
	t.partMoves(t.sightings(old))
}
