package web

import (
	"fmt"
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
}

// A mark is a change of the prompt, the model or the eval between two runs.
type mark struct {
	review.Changes
	X  place
	At time.Time
}

type tick struct {
	X     place
	Label string
}

// chartOf draws the points from an index on.
func chartOf(s review.Standing, first int, green float64) chart {
	n := len(s.Points) - first
	c := chart{Green: place(1 - green), GreenRate: green, Sparse: n <= 40}
	x := func(i int) place { return place(max(i-first, 0)) / place(n) }
	var pooled gate.Counts
	from, shifts := 0, s.Shifts
	for i, p := range s.Points {
		if i >= first {
			c.Dots = append(c.Dots, dot{spanOf(p.Counts), p, (x(i) + x(i+1)) / 2})
		}
		if changes := review.ChangesBetween(s.Points[max(i-1, 0)], p); i > first && changes != (review.Changes{}) {
			c.Marks = append(c.Marks, mark{changes, x(i), p.At})
		}
		pooled = pooled.Plus(p.Counts)
		shifted := len(shifts) > 0 && shifts[0].Index == i+1
		if shifted {
			shifts = shifts[1:]
		}
		if shifted || i == len(s.Points)-1 {
			// A level claims nothing of the runs after its last pass or fail.
			end := i + 1
			for end > from && s.Points[end-1].N() == 0 {
				end--
			}
			if end > max(from, first) {
				c.Levels = append(c.Levels, level{spanOf(pooled), x(from), x(end), x(end) - x(from)})
			}
			pooled, from = gate.Counts{}, i+1
		}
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
