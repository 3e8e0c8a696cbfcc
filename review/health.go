package review

import (
	"maps"
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/review/trend"
	"github.com/promptopt/promptopt/store"
)

// A Condition is an eval's state, as its stored series shows it.
type Condition string

// The conditions, worst first.
const (
	// Drifted fell below its best sustained rate within the last week of its series.
	Drifted Condition = "drifted"
	// Red passes less often than the green rate.
	Red Condition = "red"
	// Eroded is still green, but has been below its best sustained rate for longer.
	Eroded Condition = "eroded"
	// Flaky is green, but fails more than one trial in twenty.
	Flaky  Condition = "flaky"
	Steady Condition = "steady"
	// Unmeasured has no trial that passed or failed on the current prompt.
	Unmeasured Condition = "unmeasured"
)

// Conditions lists the conditions, worst first.
func Conditions() []Condition { return []Condition{Drifted, Red, Eroded, Flaky, Steady, Unmeasured} }

const (
	steadyRate = 0.95
	// leastErosion is the smallest fall from the best rate that is worth a name.
	leastErosion = 0.05
	newlyFor     = 7 * 24 * time.Hour
	// A rate is sustained once it has held for this many runs and trials.
	sustainedRuns, sustainedTrials = 3, 15
)

// A Standing is what an eval's series says of it.
type Standing struct {
	ID        string    `json:"id"`
	Condition Condition `json:"condition"`
	// Stale marks an Unmeasured eval that has trials on other prompts.
	Stale bool `json:"stale,omitempty"`
	// Now is the trials since the last shift or, where those since the last
	// change of prompt, model or eval say otherwise, these alone.
	Now Tally `json:"now"`
	// Best is the best sustained rate. It is set only when Now has fallen below it.
	Best Tally `json:"best,omitzero"`
	// Shifts and Points are oldest first. Each point has a pass or a fail.
	Shifts []Shift       `json:"shifts,omitempty"`
	Points []store.Point `json:"points,omitempty"`
}

// LoadStandings assesses each eval that has been run since a time, on the
// store's head, worst first.
func LoadStandings(s *store.Store, green float64, since time.Time) ([]Standing, error) {
	h, err := loadHead(s, since)
	if err != nil {
		return nil, err
	}
	trends, err := s.Trends(since)
	if err != nil {
		return nil, err
	}
	for id := range h.proof {
		trends[id] = h.withProof(id, trends[id])
	}
	standings := make([]Standing, 0, len(trends))
	for _, id := range slices.Sorted(maps.Keys(trends)) {
		standings = append(standings, h.assess(id, trends[id], green))
	}
	order := Conditions()
	slices.SortStableFunc(standings, func(a, b Standing) int {
		return slices.Index(order, a.Condition) - slices.Index(order, b.Condition)
	})
	return standings, nil
}

// Assess reads an eval's series, oldest first.
func Assess(id string, stored []store.Point, green float64) Standing {
	points := slices.DeleteFunc(slices.Clone(stored), func(p store.Point) bool { return p.N() == 0 })
	s := Standing{ID: id, Condition: Unmeasured, Now: TallyOf(gate.Counts{}), Points: points}
	if len(points) == 0 {
		return s
	}
	c := newSeries(points)
	bounds := c.Bounds()
	s.Shifts = c.shifts(bounds)
	start := bounds[len(bounds)-2]
	now, best := c.Between(start, len(points)), c.best(bounds, s.Shifts)
	fell := best.Rate()-now.Rate() >= leastErosion && trend.Evidence(best, now) >= trend.CausedEvidence
	if since := c.lastChange(); since > start {
		if latest := c.Between(since, len(points)); overrules(latest, now, fell, green) {
			now, fell = latest, fell && latest.Fail > 0
		}
	}
	if s.Now = TallyOf(now); fell {
		s.Best = TallyOf(best)
	}
	switch {
	case fell && s.Shifts[len(s.Shifts)-1].Fell() && points[len(points)-1].At.Sub(points[start].At) < newlyFor:
		s.Condition = Drifted
	case now.Rate() < green:
		s.Condition = Red
	case fell:
		s.Condition = Eroded
	case now.Rate() < steadyRate:
		s.Condition = Flaky
	default:
		s.Condition = Steady
	}
	return s
}

// overrules reports that the trials since a change are to be read without the
// earlier ones that they are pooled with. Pooling finds small falls, but must
// neither hold an old prompt's fails against an eval nor hide a new one's.
func overrules(latest, pooled gate.Counts, fell bool, green float64) bool {
	_, high := latest.Interval()
	switch {
	case pooled.Rate() < green:
		return latest.Rate() >= green
	case latest.Fail == 0:
		return fell || pooled.Rate() < steadyRate && 2*latest.N() > pooled.N()
	}
	return high < green
}

// best returns the stretch before the last with the best sustained rate, or no
// trials. A shift that came with a change to the eval starts the record anew,
// unless such changes are routine, as where they cover a team's whole code.
func (c series) best(bounds []int, shifts []Shift) (best gate.Counts) {
	var bestLow float64
	for i, shift := range shifts {
		low, _ := shift.Before.Interval()
		switch {
		case shift.Eval && c.evalChanges(bounds[i], bounds[i+1]) < sustainedRuns:
			best, bestLow = gate.Counts{}, 0
		case bounds[i+1]-bounds[i] >= sustainedRuns && shift.Before.N() >= sustainedTrials && low > bestLow:
			best, bestLow = shift.Before.Counts, low
		}
	}
	return best
}

// Goal is the rate that a fix should be held to, and whether the eval needs
// one. For an eval that fell but is still green it lies halfway back to its
// best, since a fix would otherwise find it green already, and the best itself
// may be too near 1 to be shown.
func (s Standing) Goal(green float64) (goal float64, wanted bool) {
	switch {
	case s.Now.N() == 0:
		return green, false
	case s.Now.Counts.Rate() < green:
		return green, true
	case s.Best.IsZero():
		return green, false
	}
	// Whole points, so that a night's few trials seldom move the goal of an unfinished fix.
	return max(green, float64(int(50*(s.Now.Counts.Rate()+s.Best.Counts.Rate())))/100), true
}
