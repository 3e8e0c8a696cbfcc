package store

import (
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer"
)

// Format 1 had one head for the user's files and the base branch. Beside a work
// tree that nobody pulled, it went to and fro, which would read as a revert of
// each merged fix after each night. This file tells the two apart.

// sightings lists each time that a prompt was read, and where. Format 1 wrote no
// move for a run on its head, so those come from the runs.
func (t tx) sightings(old []Move) (list []Move) {
	all := collect(runs.all(t), 0, func(_ []byte, r runRecord) runRecord { return r })
	onBase, duringNight := t.nightsInCheckouts()
	merged := map[string]bool{}
	for _, r := range requests.all(t) {
		if r.State == RequestMerged && len(r.Fixes) > 0 {
			merged[r.Fixes[len(r.Fixes)-1].Version] = true
		}
	}
	for i, m := range old {
		// A night that learned of a merge moved the head there, ahead of its runs.
		m.Elsewhere = merged[m.Version] && duringNight(m.At)
		var later []Move
		for _, r := range all {
			switch {
			case r.Base != m.Version || r.is(optimizer.KindCheck):
			case r.Started.Equal(m.At):
				m.Elsewhere = onBase[r.ID]
			case r.Started.After(m.At) && (i == len(old)-1 || r.Started.Before(old[i+1].At)):
				later = append(later, Move{Version: r.Base, Elsewhere: onBase[r.ID], At: r.Started})
			}
		}
		list = append(append(list, m), later...)
	}
	return list
}

// nightsInCheckouts gives the runs of the nights that ran the base branch, and
// a test of whether one of those nights was about to start a run at some time.
func (t tx) nightsInCheckouts() (ran map[string]bool, during func(time.Time) bool) {
	ran = map[string]bool{}
	var spans [][2]time.Time
	inCheckout := true // a night with no summary is taken to be like the one before
	for _, n := range nights.all(t) {
		if len(n.Summary) > 0 {
			inCheckout = fromJSON[struct{ Commit string }](n.Summary).Commit != ""
		}
		for i, id := range n.Runs {
			k := t.get(runIDs, []byte(id)) // a night names a run before that is written
			if ran[id] = inCheckout; inCheckout && i == 0 && k != nil {
				spans = append(spans, [2]time.Time{n.Started, t.run(k).Started})
			}
		}
	}
	return ran, func(at time.Time) bool {
		return slices.ContainsFunc(spans, func(s [2]time.Time) bool { return !at.Before(s[0]) && !at.After(s[1]) })
	}
}

// partMoves stores the moves of the user's files and of the base branch.
func (t tx) partMoves(seen []Move) {
	last := map[bool]string{} // by Elsewhere
	arrive := func(version string, m Move) {
		t.putNode(optimizer.Node{Version: t.text(version), Elsewhere: m.Elsewhere, At: m.At})
		last[false], last[true] = t.lastMove(false).Version, t.lastMove(true).Version
	}
	for i, m := range seen {
		if m.Version != last[m.Elsewhere] {
			t.reparent(m, last[m.Elsewhere], last[!m.Elsewhere])
			arrive(m.Version, m)
			continue
		}
		if m.Elsewhere || i == 0 || seen[i-1].Version == m.Version {
			continue
		}
		// The files are as they were before the base branch moved. They have been
		// pulled and reverted only if the branch goes back too.
		if next := slices.IndexFunc(seen[i:], func(m Move) bool { return m.Elsewhere }); next >= 0 && seen[i+next].Version == m.Version {
			arrive(seen[i-1].Version, m)
			arrive(m.Version, m)
		}
	}
}

// reparent corrects a new text that was hung on the other place's head, though it has none of that one's edits.
func (t tx) reparent(m Move, own, other string) {
	c := t.change(m.Version)
	if own == "" || own == other || c.By != ByHand || c.From == "" || c.From != other || !c.At.Equal(m.At) {
		return
	}
	of := func(id string) sentences { return sentencesOf(t.text(id).Text()) }
	if (edit{of(other), of(c.To)}).undoes(edit{of(own), of(other)}) {
		c.From = own
		changes.put(t, key(c.ID), c)
	}
}
