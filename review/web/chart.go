package web

import (
	"fmt"
	"slices"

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

// A mark is a change of the prompt or the model between two runs.
type mark struct {
	X             place
	Before, After store.Point
}

type tick struct {
	X     place
	Label string
}

func chartOf(s review.Standing, green float64) chart {
	n := len(s.Points)
	c := chart{Green: place(1 - green), GreenRate: green, Sparse: n <= 40}
	x := func(i int) place { return place(i) / place(n) }
	var pooled gate.Counts
	first := 0
	for i, p := range s.Points {
		c.Dots = append(c.Dots, dot{spanOf(p.Counts), p, (x(i) + x(i+1)) / 2})
		if last := s.Points[max(i-1, 0)]; last.Version != p.Version || last.Model != p.Model {
			c.Marks = append(c.Marks, mark{x(i), last, p})
		}
		pooled = pooled.Plus(p.Counts)
		if i == n-1 || slices.ContainsFunc(s.Shifts, func(shift review.Shift) bool { return shift.Index == i+1 }) {
			c.Levels = append(c.Levels, level{spanOf(pooled), x(first), x(i + 1), x(i + 1 - first)})
			pooled, first = gate.Counts{}, i+1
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
