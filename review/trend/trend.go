// Package trend finds lasting changes in a series of pass rates. It is pure statistics.
package trend

import (
	"math"
	"sync"

	"github.com/promptopt/promptopt/optimizer/gate"
)

// The evidence, as a log Bayes factor, that a shift needs. The bars are set by
// the simulation in the tests of package review. Where the prompt, model or eval changed there is
// one place to look and not hundreds, so less will do.
const (
	uncausedEvidence = 9.0
	CausedEvidence   = 7.0
)

// A Point is one run's trials of an eval.
type Point struct {
	gate.Counts
	// Changed reports that the prompt, the model or the eval differs from the point before.
	Changed bool
}

// A Series is some points, oldest first.
type Series struct {
	totals []gate.Counts // of the points before each index
	// bars holds the evidence that a shift at each index needs.
	bars []float64
}

// New returns the series of so many points, which at gives.
func New(points int, at func(i int) Point) Series {
	s := Series{make([]gate.Counts, points+1), make([]float64, points)}
	for i := range points {
		p := at(i)
		s.totals[i+1] = s.totals[i].Plus(p.Counts)
		s.bars[i] = uncausedEvidence
		if p.Changed {
			s.bars[i] = CausedEvidence
		}
	}
	return s
}

// Between sums the passes and fails of the points from one index up to another.
func (s Series) Between(from, to int) gate.Counts {
	return gate.Counts{Pass: s.totals[to].Pass - s.totals[from].Pass, Fail: s.totals[to].Fail - s.totals[from].Fail}
}

// excess is how far the evidence for a shift at an index, within a stretch, is over its bar.
func (s Series) excess(from, at, to int) float64 {
	return Evidence(s.Between(from, at), s.Between(at, to)) - s.bars[at]
}

// likeliest returns the best place for one shift in a stretch of two points or more.
func (s Series) likeliest(from, to int) (at int, excess float64) {
	excess = math.Inf(-1)
	for i := from + 1; i < to; i++ {
		if e := s.excess(from, i, to); e > excess {
			at, excess = i, e
		}
	}
	return at, excess
}

// Bounds cuts the points into stretches of one rate: from 0 to their number.
// It reads them in order, since a search of the whole would miss a short dip,
// and then places each cut again with hindsight, or drops it.
func (s Series) Bounds() []int {
	bounds := []int{0}
	for to := 2; to <= len(s.bars); to++ {
		from := bounds[len(bounds)-1]
		if s.mayShift(from, to) {
			if at, excess := s.likeliest(from, to); excess >= 0 {
				bounds = append(bounds, at)
			}
		}
	}
	bounds = append(bounds, len(s.bars))
	kept := bounds[:1]
	for _, to := range bounds[2:] {
		if at, excess := s.likeliest(kept[len(kept)-1], to); excess >= 0 {
			kept = append(kept, at)
		}
	}
	return append(kept, len(s.bars))
}

// mayShift tries a few places, ever further back, to spare most stretches the full search.
func (s Series) mayShift(from, to int) bool {
	if all := s.Between(from, to); all.Pass == 0 || all.Fail == 0 {
		return false
	}
	for back := 1; to-back > from; back *= 2 {
		if Evidence(s.Between(from, to-back), s.Between(to-back, to)) > CausedEvidence/2 {
			return true
		}
	}
	return false
}

// Evidence is the log Bayes factor for two rates against one, under uniform
// priors. It does not depend on why the trials stopped, so those of a fix count too.
func Evidence(a, b gate.Counts) float64 {
	marginal := func(pass, fail int) float64 {
		return logFactorial(pass) + logFactorial(fail) - logFactorial(pass+fail+1)
	}
	return marginal(a.Pass, a.Fail) + marginal(b.Pass, b.Fail) - marginal(a.Pass+b.Pass, a.Fail+b.Fail)
}

// Chance is how likely a true rate is to give counts as far from it as these, on their side of it.
func Chance(rate float64, c gate.Counts) float64 {
	switch {
	case c.Rate() == rate:
		return 1
	case rate == 0 || rate == 1:
		return 0
	case c.Rate() > rate:
		rate, c = 1-rate, gate.Counts{Pass: c.Fail, Fail: c.Pass}
	}
	n, sum := c.N(), 0.0
	logPass, logFail := math.Log(rate), math.Log(1-rate)
	for k := range c.Pass + 1 {
		sum += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) + float64(k)*logPass + float64(n-k)*logFail)
	}
	return sum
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
