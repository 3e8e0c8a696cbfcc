package review

import (
	"fmt"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/review/trend"
	"github.com/promptopt/promptopt/store"
)

// A Condition is an eval's state on one prompt, as its stored series shows it.
type Condition string

// The conditions, worst first.
const (
	// Red passes less often than the green rate, whatever the cause.
	Red Condition = "red"
	// NoAnswer had errors in its latest run, and no pass or fail.
	NoAnswer Condition = "no-answer"
	// Drifted is green, but fell below its best sustained rate within the last
	// week of its series, with no change to the prompt, the model or the eval.
	Drifted Condition = "drifted"
	// Fell is Drifted where one of those did change.
	Fell Condition = "fell"
	// Eroded is green, but has been below its best sustained rate for longer.
	Eroded Condition = "eroded"
	// Flaky is green, but fails more than one trial in twenty.
	Flaky  Condition = "flaky"
	Steady Condition = "steady"
	// Unmeasured has no trial on the prompt, or was skipped in its latest run.
	Unmeasured Condition = "unmeasured"
)

// Conditions lists the conditions, worst first.
func Conditions() []Condition {
	return []Condition{Red, NoAnswer, Drifted, Fell, Eroded, Flaky, Steady, Unmeasured}
}

// Compare orders conditions worst first.
func (c Condition) Compare(d Condition) int {
	order := Conditions()
	return slices.Index(order, c) - slices.Index(order, d)
}

const (
	steadyRate = 0.95
	// leastErosion is the smallest fall from the best rate that is worth a name.
	leastErosion = 0.05
	newlyFor     = 7 * 24 * time.Hour
	// A rate is sustained once it has held for this many runs and trials.
	sustainedRuns, sustainedTrials = 3, 15
)

// A Standing is what an eval's series says of it on one prompt.
type Standing struct {
	ID        string    `json:"id"`
	Condition Condition `json:"condition"`
	// Stale marks an Unmeasured eval that has trials on other prompts.
	Stale bool `json:"stale,omitempty"`
	// Removed marks one that the project no longer has. It is for the caller of Assess to set.
	Removed bool `json:"removed,omitempty"`
	// Now is the trials that the condition rests on. Own is those of them that
	// were made with this prompt, and with the model and eval of its latest run.
	Now Tally `json:"now"`
	Own Tally `json:"own,omitzero"`
	// Best is the best sustained rate. It is set only when Now has fallen below it.
	Best Tally `json:"best,omitzero"`
	// LastFall is the shift that led to Now, if that was a fall which left the
	// eval red or below its best. NewlyFell marks one in the series' last week.
	LastFall  *Shift `json:"last_fall,omitempty"`
	NewlyFell bool   `json:"newly_fell,omitempty"`
	// Latest is the latest run on the prompt.
	Latest Tally `json:"latest,omitzero"`
	// Unanswered counts the latest runs in a row that had no pass or fail. Now
	// is then empty, and Earlier is what it was before them.
	Unanswered int   `json:"unanswered,omitempty"`
	Earlier    Tally `json:"earlier,omitzero"`
	// Later counts the last points, which are on other prompts and do not count.
	Later int `json:"later,omitempty"`
	// Returns, Shifts and Points are oldest first, and cover every prompt.
	Returns []Return      `json:"returns,omitempty"`
	Shifts  []Shift       `json:"shifts,omitempty"`
	Points  []store.Point `json:"points,omitempty"`
}

// Assess reads an eval's series, oldest first. The condition is as of the last
// point on a version, so a return to an old text brings its condition back. The
// moves of the prompt, newest first, tell of the returns that no run shows.
func Assess(id, version string, points []store.Point, green float64, moves ...store.Move) Standing {
	c := courseOf(points, moves)
	then := upTo(points, func(p *store.Point) bool { return p.Version == version })
	s := c.standing(len(then)-1, green)
	s.ID, s.Points, s.Later = id, points, len(points)-len(then)
	if s.Later > 0 || len(c.returns) > 0 {
		s.Stale = len(then) == 0
		s.Returns, s.Shifts = c.steps(green)
	}
	if last := s.laterShift(); last != nil && last.Returned && last.Prompt.To == version && last.Fell() && s.Condition == Red {
		s.LastFall, s.NewlyFell = last, true
	}
	return s
}

// laterShift returns the last shift, if it came after the last run on the prompt.
// A night's report keeps no points, and so has none.
func (s Standing) laterShift() *Shift {
	if n := len(s.Shifts); n > 0 && len(s.Points) > 0 && s.Shifts[n-1].Index >= len(s.Points)-s.Later {
		return &s.Shifts[n-1]
	}
	return nil
}

// Returned gives the return that led to the prompt, unless a run has been made since.
func (s Standing) Returned() *Return {
	if n := len(s.Returns); n > 0 && s.Returns[n-1].Index == len(s.Points) && s.Returns[n-1].resumed == len(s.Points)-s.Later-1 {
		return &s.Returns[n-1]
	}
	return nil
}

// Runs counts the runs behind the points. A fix has a point for each text that it ran.
func (s Standing) Runs() int {
	runs := map[string]bool{}
	for _, p := range s.Points {
		runs[p.Run] = true
	}
	return len(runs)
}

// assessLatest gives the standing on the version of the last point.
func assessLatest(points []store.Point, green float64) Standing {
	s := Standing{Condition: Unmeasured, Now: TallyOf(gate.Counts{})}
	if len(points) == 0 {
		return s
	}
	c := newSeries(points)
	if len(c.points) > 0 {
		s = c.assess(green)
	}
	latest := points[len(points)-1]
	if latest.N() == 0 {
		s = unanswered(s.Shifts, points, green)
	}
	s.Latest = TallyOf(latest.Counts)
	return s
}

// unanswered is the standing where the last of the points has no pass or fail.
func unanswered(shifts []Shift, points []store.Point, green float64) Standing {
	s := Standing{Condition: Unmeasured, Now: TallyOf(gate.Counts{}), Shifts: shifts}
	latest := points[len(points)-1]
	if latest.Error > 0 {
		s.Condition = NoAnswer
	}
	s.Unanswered = len(points) - len(upTo(points, func(p *store.Point) bool { return p.N() > 0 }))
	if earlier := upTo(points, func(p *store.Point) bool { return p.N() > 0 && p.Version == latest.Version }); len(earlier) > 0 {
		s.Earlier = newSeries(earlier).assess(green).Now
	}
	return s
}

// upTo returns the points as far as the last that passes a test, or none.
func upTo(points []store.Point, test func(*store.Point) bool) []store.Point {
	end := len(points)
	for end > 0 && !test(&points[end-1]) {
		end--
	}
	return points[:end]
}

func (c series) assess(green float64) Standing {
	bounds := c.Bounds()
	now, breaks := c.pool(bounds, green)
	s := Standing{Now: TallyOf(now.all), Own: TallyOf(now.own), Shifts: c.shifts(c.withBreaks(bounds, breaks, green))}

	rate := now.all.Rate()
	best, stretch := c.best(bounds, c.shifts(bounds)), c.Between(bounds[len(bounds)-2], len(c.points))
	belowBest := best.Rate()-max(rate, stretch.Rate()) >= leastErosion && trend.Evidence(best, stretch) >= trend.CausedEvidence
	if belowBest {
		s.Best = TallyOf(best)
	}
	if n := len(s.Shifts); n > 0 && s.Shifts[n-1].Fell() && (belowBest || rate < green) {
		s.LastFall = &s.Shifts[n-1]
		s.NewlyFell = c.points[len(c.points)-1].At.Sub(s.LastFall.At) < newlyFor
	}
	switch {
	case rate < green:
		s.Condition = Red
	case s.NewlyFell && s.LastFall.Drift():
		s.Condition = Drifted
	case s.NewlyFell:
		s.Condition = Fell
	case belowBest:
		s.Condition = Eroded
	case rate < steadyRate:
		s.Condition = Flaky
	default:
		s.Condition = Steady
	}
	return s
}

// Descent says from what rate an eval has come down, when and with what, or is empty.
func (s Standing) Descent() string {
	fall := s.LastFall
	if fall == nil && s.Best.IsZero() {
		return ""
	}
	if fall == nil {
		return "down from " + s.Best.Percent()
	}
	verb := "fell"
	if fall.Drift() {
		verb = "drifted"
	}
	text := fmt.Sprintf("%s from %s on %s (%s)", verb, fall.Before.Percent(), fall.At.Local().Format(time.DateOnly), fall.Cause())
	if s.Best.Counts.Rate()-fall.Before.Counts.Rate() >= leastErosion {
		text += "; its best was " + s.Best.Percent()
	}
	return text
}

// Caveat says what a reader of the condition and the rate would miss, or is empty.
func (s Standing) Caveat() string {
	runs := "its last run"
	if s.Unanswered > 1 {
		runs = "its last " + words.Plural(s.Unanswered, "run")
	}
	if s.Earlier.N() > 0 {
		runs += "; its rate before that was " + s.Earlier.Fraction()
	}
	switch {
	case s.Removed:
		return "removed: the project no longer has this eval"
	case s.Stale:
		return "not measured on the current prompt"
	case s.Condition == NoAnswer:
		return "only errors in " + runs
	case s.Unanswered > 0:
		return "skipped in " + runs
	case s.laterShift() != nil && s.Returned() != nil:
		return "the prompt went back to this text on " + s.Returned().At.Local().Format(time.DateOnly) + ", so the rate is that of its earlier runs"
	case s.laterShift() != nil && s.Later > 0:
		return "last run on another prompt, " + s.Points[len(s.Points)-1].Version + "; the rate is that of the earlier runs on this one"
	case s.Own.N() < s.Now.N() && s.Now.Fail > 0:
		return s.Own.Fraction() + " since the last change, so earlier trials still count"
	case s.Latest.Error > s.Latest.N():
		return words.Plural(s.Latest.Error, "error") + " in its last run, which the rate leaves out"
	}
	return ""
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
