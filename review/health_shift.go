package review

import (
	"slices"
	"strings"
	"time"

	"github.com/promptopt/promptopt/review/trend"
	"github.com/promptopt/promptopt/store"
)

// A Shift is a lasting change in an eval's pass rate, with what else changed
// at that point. With nothing, the model has drifted under its name, or
// something that promptopt cannot see has changed.
type Shift struct {
	// Index, Run and At are those of the first point at the new rate. A shift that
	// is a Return has its Index and At, and no run.
	Index  int       `json:"index"`
	Run    string    `json:"run,omitempty"`
	At     time.Time `json:"at"`
	Before Tally     `json:"before"`
	After  Tally     `json:"after"`
	Changes
	Returned bool `json:"returned,omitempty"`
	// Ran is as in that point.
	Ran time.Time `json:"ran,omitzero"`
}

// Changes are what differs between two points.
type Changes struct {
	Prompt *Change `json:"prompt,omitempty"`
	Model  *Change `json:"model,omitempty"`
	// Eval reports a change to the eval itself, its tools or the model's settings.
	Eval bool `json:"eval,omitempty"`
}

// A Change is from one version, or one model, to another.
type Change struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// ChangesBetween compares a point with a later one.
func ChangesBetween(a, b store.Point) (c Changes) {
	if a.Version != b.Version {
		c.Prompt = &Change{a.Version, b.Version}
	}
	if a.Model != b.Model {
		c.Model = &Change{a.Model, b.Model}
	} else {
		c.Eval = a.Fingerprint != b.Fingerprint // a fingerprint covers the model too
	}
	return c
}

// Fell reports that the rate went down.
func (s Shift) Fell() bool { return s.After.Counts.Rate() < s.Before.Counts.Rate() }

// Drift reports that nothing is known to have changed with the rate.
func (s Shift) Drift() bool { return s.Changes == Changes{} }

// Cause names what changed with the rate.
func (s Shift) Cause() string {
	var causes []string
	if s.Prompt != nil {
		causes = append(causes, "prompt "+s.Prompt.From+" → "+s.Prompt.To)
	}
	if s.Returned {
		causes = append(causes, "back to an earlier text")
	}
	if s.Model != nil {
		causes = append(causes, "model "+s.Model.From+" → "+s.Model.To)
	}
	if s.Eval {
		causes = append(causes, "the eval or its settings changed")
	}
	if len(causes) == 0 {
		return "same prompt, model and eval"
	}
	return strings.Join(causes, "; ")
}

// A series is an eval's points that have a pass or a fail, with their statistics.
type series struct {
	points []*store.Point
	// places holds each one's index among all the points.
	places []int
	trend.Series
}

func newSeries(all []store.Point) series {
	c := series{points: make([]*store.Point, 0, len(all)), places: make([]int, 0, len(all))}
	for i := range all {
		if all[i].N() > 0 {
			c.points, c.places = append(c.points, &all[i]), append(c.places, i)
		}
	}
	c.Series = trend.New(len(c.points), func(i int) trend.Point { return trend.Point{Counts: c.points[i].Counts, Changed: c.changed(i)} })
	return c
}

// A setup is all that is known to decide a trial.
type setup struct{ version, model, fingerprint string }

func setupOf(p *store.Point) setup { return setup{p.Version, p.Model, p.Fingerprint} }

func (c series) changed(i int) bool { return i > 0 && setupOf(c.points[i-1]) != setupOf(c.points[i]) }

// evalChanges counts the changes of fingerprint within a stretch.
func (c series) evalChanges(from, to int) (n int) {
	for i := from + 1; i < to; i++ {
		if c.points[i].Fingerprint != c.points[i-1].Fingerprint {
			n++
		}
	}
	return n
}

// withBreaks adds to the bounds each break at which the eval clearly turned red
// or green. The latest need not be clear, since the rate already goes by it.
func (c series) withBreaks(bounds, breaks []int, green float64) []int {
	cuts := slices.Compact(slices.Sorted(slices.Values(slices.Concat(bounds, breaks))))
	for i := 1; i < len(cuts)-1; i++ {
		before, after := c.Between(cuts[i-1], cuts[i]), c.Between(cuts[i], cuts[i+1])
		turned := before.Rate() < green != (after.Rate() < green)
		clearly := i == len(cuts)-2 || trend.Evidence(before, after) >= trend.CausedEvidence/2
		if !slices.Contains(bounds, cuts[i]) && (!turned || !clearly) {
			cuts = slices.Delete(cuts, i, i+1)
			i = max(i-2, 0) // the cut before it has a new neighbour
		}
	}
	return cuts
}

func (c series) shifts(bounds []int) []Shift {
	var shifts []Shift
	for i := 1; i < len(bounds)-1; i++ {
		at := bounds[i]
		first := c.points[at]
		shifts = append(shifts, Shift{
			Index: c.places[at], Run: first.Run, At: first.At, Ran: first.Ran, Changes: ChangesBetween(*c.points[at-1], *first),
			Before: TallyOf(c.Between(bounds[i-1], at)), After: TallyOf(c.Between(at, bounds[i+1])),
		})
	}
	return shifts
}
