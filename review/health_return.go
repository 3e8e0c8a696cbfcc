package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/promptopt/promptopt/review/trend"
	"github.com/promptopt/promptopt/store"
)

// A Return is the prompt's going back to a text on which an eval had been run,
// where no new run shows the step. The eval then stands as it stood on that text.
type Return struct {
	// Index is that of the next point, or the number of points if there is none.
	Index int       `json:"index"`
	At    time.Time `json:"at"`
	Change
	// Before and After are the rates on the two texts.
	Before Tally `json:"before"`
	After  Tally `json:"after"`
	// left and resumed are the indexes of the last points on the two texts.
	left, resumed int
}

// shift gives the return as a shift, and reports whether it is one.
func (r Return) shift(green float64) (Shift, bool) {
	before, after := r.Before.Counts, r.After.Counts
	differ := before.Rate() < green != (after.Rate() < green) || trend.Evidence(before, after) >= trend.CausedEvidence
	return Shift{Index: r.Index, At: r.At, Before: r.Before, After: r.After, Changes: Changes{Prompt: &r.Change}, Returned: true},
		differ && before.N() > 0 && after.N() > 0
}

// A course is an eval's points, as the prompt's returns link them. A point follows
// the one before it or, after a return, the last on the text that was returned to.
type course struct {
	points  []store.Point
	follows []int
	returns []Return
}

// courseOf takes the moves newest first.
func courseOf(points []store.Point, moves []store.Move) course {
	c := course{points: points, follows: make([]int, len(points))}
	lastOn, held, head := map[string]int{}, map[string]bool{}, ""
	// end is the point that the next follows. at is the one that the moves have led
	// to, which differs after a run on another branch.
	end, at := -1, -1
	for i := 0; i <= len(points); i++ {
		var returns []Return
		for ; len(moves) > 0 && (i == len(points) || !moves[len(moves)-1].At.After(points[i].At)); moves = moves[:len(moves)-1] {
			m := moves[len(moves)-1]
			head = m.Version
			if to, known := lastOn[head]; known {
				if held[head] && at >= 0 && points[at].Version != head {
					returns = append(returns, Return{Index: i, At: m.At, Change: Change{points[at].Version, head}, left: at, resumed: to})
				}
				at = to
			}
			held[head] = true
		}
		if i == len(points) {
			c.returns = append(c.returns, returns...)
			break
		}
		// A run on another branch owes nothing to these moves, and one on the text
		// that was returned to shows the step itself.
		version := points[i].Version
		shown := len(returns) == 1 && returns[0].To == version && slices.Contains(c.line(end), at)
		if version == head && len(returns) > 0 && !shown {
			c.returns, end = append(c.returns, returns...), at
		}
		c.follows[i], end = end, i
		if head != "" {
			lastOn[version] = i
		}
		if version == head {
			at = i
		}
	}
	return c
}

// line lists the indexes of the points that lead to one, and its own.
func (c course) line(end int) (indexes []int) {
	for ; end >= 0; end = c.follows[end] {
		indexes = append(indexes, end)
	}
	slices.Reverse(indexes)
	return indexes
}

// standing is as of a point, and goes by its line alone.
func (c course) standing(end int, green float64) Standing {
	if len(c.returns) == 0 {
		return assessLatest(c.points[:end+1], green)
	}
	line := c.line(end)
	points := make([]store.Point, len(line))
	for i, index := range line {
		points[i] = c.points[index]
	}
	s := assessLatest(points, green)
	for i := range s.Shifts {
		s.Shifts[i].Index = line[s.Shifts[i].Index]
	}
	return s
}

// steps gives the returns with their rates, and the shifts of every line and return, oldest first.
func (c course) steps(green float64) (returns []Return, shifts []Shift) {
	rates := map[int]Tally{}
	// Where lines share points, the latest has the most hindsight.
	told := make([]bool, len(c.points))
	for end := range slices.Backward(c.points) {
		if told[end] {
			continue
		}
		s := c.standing(end, green)
		rates[end] = s.Now
		shifts = append(shifts, slices.DeleteFunc(s.Shifts, func(s Shift) bool { return told[s.Index] })...)
		for _, i := range c.line(end) {
			told[i] = true
		}
	}
	var ofReturns []Shift
	for _, r := range c.returns {
		for _, end := range []int{r.left, r.resumed} {
			if _, known := rates[end]; !known {
				rates[end] = c.standing(end, green).Now
			}
		}
		r.Before, r.After = rates[r.left], rates[r.resumed]
		returns = append(returns, r)
		if s, is := r.shift(green); is {
			ofReturns = append(ofReturns, s)
		}
	}
	shifts = append(ofReturns, shifts...) // a return comes before the point at its index
	slices.SortStableFunc(shifts, func(a, b Shift) int { return cmp.Compare(a.Index, b.Index) })
	return returns, shifts
}
