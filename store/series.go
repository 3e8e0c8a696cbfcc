package store

import (
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
)

// A Point is what one run measured of one eval, on the prompt that the user
// had. Candidates give no points, and nor does a check, whose two sides may be
// any prompt and any model.
type Point struct {
	Run string `json:"run"`
	// Kind matters to a reader of rates: a fix runs an eval on its base only
	// as long as it is in doubt.
	Kind        optimizer.Kind `json:"kind"`
	At          time.Time      `json:"at"`
	Version     string         `json:"version"`
	Model       string         `json:"model"`
	Fingerprint string         `json:"fingerprint"`
	gate.Counts
	// Reasons is as in a Tally. Trends leaves it out.
	Reasons []Reason `json:"reasons,omitempty"`
}

// Series returns an eval's latest points, oldest first.
func (s *Store) Series(eval string, limit int) ([]Point, error) {
	return query(s, func(t tx) []Point {
		var points []Point
		counts := t.givesPoints()
		for run, r := range runs.newest(t) {
			if !counts(r) {
				continue
			}
			for k, content := range t.ascend(tallies, key(run).text(r.Base).text(eval)) {
				tally := newTally(r.ID, k, content)
				p := r.point(tally.Fingerprint, tally.Counts)
				p.Reasons = tally.Reasons
				points = append(points, p)
			}
			if limit > 0 && len(points) >= limit {
				points = points[:limit]
				break
			}
		}
		slices.Reverse(points)
		return points
	})
}

// Trends returns, by eval, the points of the runs that started at or after a
// time, oldest first.
func (s *Store) Trends(since time.Time) (map[string][]Point, error) {
	return query(s, func(t tx) map[string][]Point {
		var keys []key
		var records []runRecord
		counts := t.givesPoints()
		for run, r := range runs.all(t) {
			if counts(r) && !r.Started.Before(since) {
				keys, records = append(keys, run), append(records, r)
			}
		}
		trends := map[string][]Point{}
		for i, r := range records {
			for k, content := range t.ascend(tallies, keys[i].text(r.Base)) {
				_, eval, fingerprint := splitTallyKey(k)
				points, u := trends[eval], unpacker(content)
				if points == nil {
					points = make([]Point, 0, min(len(records)-i, 64))
				}
				trends[eval] = append(points, r.point(fingerprint, u.counts()))
			}
		}
		return trends
	})
}

func (r runRecord) point(fingerprint string, c gate.Counts) Point {
	return Point{
		Run: r.ID, Kind: optimizer.Kind(r.Kind), At: r.Started, Version: r.Base, Model: r.Model,
		Fingerprint: fingerprint, Counts: c,
	}
}
