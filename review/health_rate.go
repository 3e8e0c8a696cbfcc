package review

import (
	"slices"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/review/trend"
)

const (
	// enoughTrials of one setup need no others beside them.
	enoughTrials = 30
	// New trials contradict a rate that gives such trials less often than
	// unlikely. A rise that still has fails must be rarer, so that a lucky run
	// does not clear a red eval.
	unlikely, veryUnlikely = 0.05, 0.01
)

// A pool is the trials that a rate is made of.
type pool struct {
	all gate.Counts
	// own are those that were made with the latest setup.
	own gate.Counts
}

// pool returns the trials behind the rate at the last point. After a change the
// earlier trials stand in, as most changes leave most evals alone, until the
// new ones contradict them or are enough. On a return to a setup, it is that
// setup's own trials that do. The breaks are the changes at which the trials
// just before were set aside as not telling of those after.
func (c series) pool(bounds []int, green float64) (p pool, breaks []int) {
	left := map[setup]pool{}
	for from, to := 0, 1; from < len(c.points); from, to = to, to+1 {
		for !slices.Contains(bounds, to) && !c.changed(to) {
			to++
		}
		fresh, key := c.Between(from, to), setupOf(c.points[from])
		earlier, returned := left[key]
		switch {
		case !c.changed(from): // a drift, which outdates what is known of every setup
			clear(left)
			earlier = pool{}
		case !returned && !slices.Contains(bounds, from):
			earlier = pool{all: p.all}
		}
		contradicted := contradicts(fresh, earlier.all, green)
		if contradicted {
			earlier = pool{}
		}
		if contradicted || returned && contradicts(fresh.Plus(earlier.own), p.all, green) {
			breaks = append(breaks, from)
		}
		p = pool{earlier.all.Plus(fresh), earlier.own.Plus(fresh)}
		if p.own.N() >= enoughTrials || 2*p.own.N() > p.all.N() {
			p.all = p.own
		}
		left[key] = p
	}
	return p, breaks
}

// contradicts reports that fresh trials are too far from the rate of earlier ones to share it.
func contradicts(fresh, earlier gate.Counts, green float64) bool {
	if earlier.N() == 0 {
		return false
	}
	chance := trend.Chance(earlier.Rate(), fresh)
	switch {
	case fresh.Rate() < earlier.Rate():
		// Even the steadiest eval fails once.
		return chance < unlikely && (fresh.Fail > 1 || fresh.Rate() < green)
	case fresh.Fail == 0:
		return chance < unlikely
	}
	return chance < veryUnlikely
}
