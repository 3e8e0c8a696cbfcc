package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// A place is a share of a chart's width or height, from the left or the top.
type place float64

func (p place) String() string { return fmt.Sprintf("%.2f%%", 100*float64(p)) }

// A chart is an eval's pass rate, run by run. Runs are evenly spaced, since
// they may be minutes or weeks apart.
type chart struct {
	Green     place
	GreenRate float64
	Dots      []dot
	// Sparse charts have room for the interval of each run.
	Sparse bool
	Levels []level
	Marks  []mark
	Ticks  []tick
}

// A span is a tally's rate and interval, as heights.
type span struct {
	Tally                  review.Tally
	Y, Top, Bottom, Height place
}

func spanOf(c gate.Counts) span {
	t := review.TallyOf(c)
	return span{t, place(1 - c.Rate()), place(1 - t.High), place(1 - t.Low), place(t.High - t.Low)}
}

type dot struct {
	span
	Point store.Point
	X     place
}

// A level pools the runs between two shifts.
type level struct {
	span
	Left, Right, Width place
	// Recalled marks one that has no run of its own, and shows an earlier text's rate again.
	Recalled bool
}

// A mark is a change of the prompt, the model or the eval between two runs.
type mark struct {
	review.Changes
	X  place
	At time.Time
	// Returned marks a change of the prompt back to an earlier text.
	Returned bool
}

type tick struct {
	X     place
	Label string
}

// chartOf draws the points from an index on. A return to an earlier text has a
// place of its own among them, and the chart ends at the current prompt's rate.
func chartOf(s review.Standing, first int, green float64) chart {
	returns := slices.DeleteFunc(slices.Clone(s.Returns), func(r review.Return) bool { return r.Index <= first })
	n := len(s.Points) - first + len(returns)
	endsElsewhere := s.Later > 0 && s.Now.N() > 0 && s.Returned() == nil
	if endsElsewhere {
		n++
	}
	c := chart{Green: place(1 - green), GreenRate: green, Sparse: n <= 40}
	x := func(slot int) place { return place(slot) / place(n) }
	addLevel := func(counts gate.Counts, from, to int, recalled bool) {
		if to > from && counts.N() > 0 {
			c.Levels = append(c.Levels, level{spanOf(counts), x(from), x(to), x(to) - x(from), recalled})
		}
	}
	// A level claims nothing of the runs after its last pass or fail, so it may end before slot.
	var pooled gate.Counts
	var slot, from, end int
	var last store.Point
	for i := 0; i <= len(s.Points); i++ {
		returned := len(returns) > 0 && returns[0].Index == i
		if returned || i == len(s.Points) || slices.ContainsFunc(s.Shifts, func(shift review.Shift) bool { return shift.Index == i }) {
			addLevel(pooled, from, end, false)
			for ; len(returns) > 0 && returns[0].Index == i; returns, slot = returns[1:], slot+1 {
				r := returns[0]
				c.Marks = append(c.Marks, mark{review.Changes{Prompt: &r.Change}, x(slot), r.At, true})
				addLevel(r.After.Counts, slot, slot+1, true)
				last.Version = r.To
			}
			pooled, from = gate.Counts{}, slot
		}
		if i == len(s.Points) {
			break
		}
		p := s.Points[i]
		if changes := review.ChangesBetween(last, p); i > first && changes != (review.Changes{}) {
			c.Marks = append(c.Marks, mark{changes, x(slot), p.At, false})
		}
		if i >= first {
			c.Dots = append(c.Dots, dot{spanOf(p.Counts), p, (x(slot) + x(slot+1)) / 2})
			slot++
		}
		if p.N() > 0 {
			end = slot
		}
		pooled, last = pooled.Plus(p.Counts), p
	}
	if endsElsewhere {
		addLevel(s.Now.Counts, slot, slot+1, true)
	}
	c.Ticks = ticksOf(c.Dots)
	return c
}

func ticksOf(dots []dot) (ticks []tick) {
	n := min(len(dots), 4) // as many as fit on a phone
	for i := range n {
		d, layout := dots[(2*i+1)*len(dots)/(2*n)], "Jan 2"
		if day(dots[0].Point.At) == day(dots[len(dots)-1].Point.At) {
			layout = "15:04"
		}
		ticks = append(ticks, tick{d.X, d.Point.At.Local().Format(layout)})
	}
	return ticks
}
