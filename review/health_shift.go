package review

import (
	"strings"
	"time"

	"github.com/promptopt/promptopt/review/trend"
	"github.com/promptopt/promptopt/store"
)

// A Shift is a lasting change in an eval's pass rate, with what else changed
// at that point. With nothing, the model has drifted under its name, or
// something that promptopt cannot see has changed.
type Shift struct {
	// Index, Run and At are those of the first point at the new rate.
	Index  int       `json:"index"`
	Run    string    `json:"run"`
	At     time.Time `json:"at"`
	Before Tally     `json:"before"`
	After  Tally     `json:"after"`
	Prompt *Change   `json:"prompt,omitempty"`
	Model  *Change   `json:"model,omitempty"`
	// Eval reports a change to the eval itself, its tools or the model's settings.
	Eval bool `json:"eval,omitempty"`
}

// A Change is from one version, or one model, to another.
type Change struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Fell reports that the rate went down.
func (s Shift) Fell() bool { return s.After.Counts.Rate() < s.Before.Counts.Rate() }

// Cause names what changed with the rate.
func (s Shift) Cause() string {
	var causes []string
	if s.Prompt != nil {
		causes = append(causes, "prompt "+s.Prompt.From+" → "+s.Prompt.To)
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

// A series is an eval's stored points, with their statistics.
type series struct {
	points []store.Point
	trend.Series
}

func newSeries(points []store.Point) series {
	c := series{points: points}
	c.Series = trend.New(len(points), func(i int) trend.Point { return trend.Point{Counts: points[i].Counts, Changed: c.changed(i)} })
	return c
}

func (c series) changed(i int) bool {
	if i == 0 {
		return false
	}
	a, b := &c.points[i-1], &c.points[i]
	return a.Version != b.Version || a.Model != b.Model || a.Fingerprint != b.Fingerprint
}

// lastChange is the first of the points that share the latest one's prompt, model and eval.
func (c series) lastChange() int {
	i := len(c.points) - 1
	for i > 0 && !c.changed(i) {
		i--
	}
	return i
}

// evalChanges counts the changes of fingerprint within a stretch.
func (c series) evalChanges(from, to int) (n int) {
	for i := from + 1; i < to; i++ {
		if c.points[i].Fingerprint != c.points[i-1].Fingerprint {
			n++
		}
	}
	return n
}

func (c series) shifts(bounds []int) []Shift {
	var shifts []Shift
	for i := 1; i < len(bounds)-1; i++ {
		at := bounds[i]
		a, b := c.points[at-1], c.points[at]
		s := Shift{Index: at, Run: b.Run, At: b.At, Before: TallyOf(c.Between(bounds[i-1], at)), After: TallyOf(c.Between(at, bounds[i+1]))}
		if a.Version != b.Version {
			s.Prompt = &Change{a.Version, b.Version}
		}
		if a.Model != b.Model {
			s.Model = &Change{a.Model, b.Model}
		} else {
			s.Eval = a.Fingerprint != b.Fingerprint // a fingerprint covers the model too
		}
		shifts = append(shifts, s)
	}
	return shifts
}
