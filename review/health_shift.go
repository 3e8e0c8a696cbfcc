package review

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/store"
)

// The evidence, as a log Bayes factor, that a shift needs. The bars are set by
// the simulation in the tests. Where the prompt, model or eval changed there is
// one place to look and not hundreds, so less will do.
const (
	uncausedEvidence = 9.0
	causedEvidence   = 7.0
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

// A course is a series with its running totals.
type course struct {
	points []store.Point
	totals []gate.Counts // of the points before each index
	// bars holds the evidence that a shift at each index needs.
	bars []float64
}

func newCourse(points []store.Point) course {
	c := course{points, make([]gate.Counts, len(points)+1), make([]float64, len(points))}
	for i := range points {
		c.totals[i+1], c.bars[i] = c.totals[i].Plus(points[i].Counts), uncausedEvidence
		if c.changed(i) {
			c.bars[i] = causedEvidence
		}
	}
	return c
}

func (c course) changed(i int) bool {
	if i == 0 {
		return false
	}
	a, b := &c.points[i-1], &c.points[i]
	return a.Version != b.Version || a.Model != b.Model || a.Fingerprint != b.Fingerprint
}

// lastChange is the first of the points that share the latest one's prompt, model and eval.
func (c course) lastChange() int {
	i := len(c.points) - 1
	for i > 0 && !c.changed(i) {
		i--
	}
	return i
}

// evalChanges counts the changes of fingerprint within a stretch.
func (c course) evalChanges(from, to int) (n int) {
	for i := from + 1; i < to; i++ {
		if c.points[i].Fingerprint != c.points[i-1].Fingerprint {
			n++
		}
	}
	return n
}

func (c course) between(from, to int) gate.Counts {
	return gate.Counts{Pass: c.totals[to].Pass - c.totals[from].Pass, Fail: c.totals[to].Fail - c.totals[from].Fail}
}

// excess is how far the evidence for a shift at an index, within a stretch, is over its bar.
func (c course) excess(from, at, to int) float64 {
	return evidence(c.between(from, at), c.between(at, to)) - c.bars[at]
}

// likeliest returns the best place for one shift in a stretch of two points or more.
func (c course) likeliest(from, to int) (at int, excess float64) {
	excess = math.Inf(-1)
	for i := from + 1; i < to; i++ {
		if e := c.excess(from, i, to); e > excess {
			at, excess = i, e
		}
	}
	return at, excess
}

// bounds cuts the points into stretches of one rate: from 0 to their number.
// It reads them in order, since a search of the whole would miss a short dip,
// and then places each cut again with hindsight, or drops it.
func (c course) bounds() []int {
	bounds := []int{0}
	for to := 2; to <= len(c.points); to++ {
		from := bounds[len(bounds)-1]
		if c.suspect(from, to) {
			if at, excess := c.likeliest(from, to); excess >= 0 {
				bounds = append(bounds, at)
			}
		}
	}
	bounds = append(bounds, len(c.points))
	kept := bounds[:1]
	for _, to := range bounds[2:] {
		if at, excess := c.likeliest(kept[len(kept)-1], to); excess >= 0 {
			kept = append(kept, at)
		}
	}
	return append(kept, len(c.points))
}

// suspect tries a few places, ever further back, to spare most stretches the full search.
func (c course) suspect(from, to int) bool {
	if all := c.between(from, to); all.Pass == 0 || all.Fail == 0 {
		return false
	}
	for back := 1; to-back > from; back *= 2 {
		if evidence(c.between(from, to-back), c.between(to-back, to)) > causedEvidence/2 {
			return true
		}
	}
	return false
}

func (c course) shifts(bounds []int) []Shift {
	var shifts []Shift
	for i := 1; i < len(bounds)-1; i++ {
		at := bounds[i]
		a, b := c.points[at-1], c.points[at]
		s := Shift{Index: at, Run: b.Run, At: b.At, Before: TallyOf(c.between(bounds[i-1], at)), After: TallyOf(c.between(at, bounds[i+1]))}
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

// evidence is the log Bayes factor for two rates against one, under uniform
// priors. It does not depend on why the trials stopped, so those of a fix count too.
func evidence(a, b gate.Counts) float64 {
	marginal := func(pass, fail int) float64 {
		return logFactorial(pass) + logFactorial(fail) - logFactorial(pass+fail+1)
	}
	return marginal(a.Pass, a.Fail) + marginal(b.Pass, b.Fail) - marginal(a.Pass+b.Pass, a.Fail+b.Fail)
}

var logFactorials = sync.OnceValue(func() []float64 {
	table := make([]float64, 1<<13)
	for n := range table {
		table[n], _ = math.Lgamma(float64(n + 1))
	}
	return table
})

func logFactorial(n int) float64 {
	if table := logFactorials(); n < len(table) {
		return table[n]
	}
	v, _ := math.Lgamma(float64(n + 1))
	return v
}
