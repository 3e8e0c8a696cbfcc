package review

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/store"
)

// nightsAt simulates five trials a night.
func nightsAt(r *rand.Rand, nights int, rate func(night int) float64) []store.Point {
	points := make([]store.Point, nights)
	for i := range points {
		p := store.Point{At: time.Unix(0, 0).AddDate(0, 0, i), Version: "v", Model: "m", Fingerprint: "f"}
		for range 5 {
			if r.Float64() < rate(i) {
				p.Pass++
			} else {
				p.Fail++
			}
		}
		points[i] = p
	}
	return points
}

func stepAt(night int, before, after float64) func(int) float64 {
	return func(n int) float64 {
		if n < night {
			return before
		}
		return after
	}
}

func TestFalseAlarmsAreRareOverAYear(t *testing.T) {
	const years = 3
	r, alarms := rand.New(rand.NewPCG(1, 1)), 0
	for i := range 100 * years {
		rate := []float64{1, 0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.75, 0.5, 0.2}[i%10]
		points := nightsAt(r, 365, func(int) float64 { return rate })
		for n := range points {
			points[n].Version = fmt.Sprint(n / 7) // a harmless edit each week
		}
		for n := range points {
			// A night without a failure raises no alarm.
			if points[n].Fail > 0 && !Assess("e", points[n].Version, points[:n+1], 0.8).Best.IsZero() {
				alarms++
				break
			}
		}
	}
	t.Logf("%d false alarms in %d years of 100 evals", alarms, years)
	if alarms > years {
		t.Errorf("%d false alarms; want at most one a year", alarms)
	}
}

func TestFallsAreNoticed(t *testing.T) {
	for _, c := range []struct {
		name   string
		rate   func(int) float64
		within int
	}{
		{"100% to 20%", stepAt(60, 1, 0.2), 1},
		{"95% to 50%", stepAt(60, 0.95, 0.5), 5},
		{"100% to 85%", stepAt(60, 1, 0.85), 12},
		{"a point a week from 100%", func(n int) float64 { return 1 - float64(max(n-60, 0))/700 }, 100},
	} {
		r := rand.New(rand.NewPCG(2, 2))
		var delays []int
		for range 101 {
			points, n := nightsAt(r, 260, c.rate), 61
			for n < len(points) && Assess("e", "v", points[:n], 0.8).Best.IsZero() {
				n++
			}
			delays = append(delays, n-60)
		}
		slices.Sort(delays)
		t.Logf("%s: noticed after %d nights in the median, %d in nine cases of ten", c.name, delays[50], delays[90])
		if delays[50] > c.within {
			t.Errorf("%s: the median delay is %d nights, want at most %d", c.name, delays[50], c.within)
		}
	}
}

// A spell is some nights with the same counts.
type spell struct {
	nights, pass, fail          int
	version, model, fingerprint string
}

func seriesOf(spells ...spell) (points []store.Point) {
	for _, s := range spells {
		for range s.nights {
			points = append(points, store.Point{
				At: time.Unix(0, 0).AddDate(0, 0, len(points)), Counts: gate.Counts{Pass: s.pass, Fail: s.fail},
				Version: s.version, Model: s.model, Fingerprint: s.fingerprint,
			})
		}
	}
	return points
}

func TestAssess(t *testing.T) {
	good := spell{30, 10, 0, "a", "m", "f"}
	for _, c := range []struct {
		name   string
		spells []spell
		want   Condition
		causes []string
		goal   float64 // 0 when no fix is wanted
	}{
		{"a small drift", []spell{good, {4, 17, 3, "a", "m", "f"}}, Drifted, []string{"same prompt, model and eval"}, 0.92},
		{"a small fall with an edit", []spell{good, {4, 17, 3, "b", "m", "f"}}, Fell, []string{"prompt a → b"}, 0.92},
		{"steady", []spell{good}, Steady, nil, 0},
		{"flaky from the start", []spell{{30, 9, 1, "a", "m", "f"}}, Flaky, nil, 0},
		{"red from the start", []spell{{1, 1, 4, "a", "m", "f"}}, Red, nil, 0.8},
		{"a fall last night", []spell{good, {1, 2, 8, "a", "m", "f"}}, Red, []string{"same prompt, model and eval"}, 0.8},
		{"an old fall", []spell{good, {9, 2, 8, "a", "n", "g"}}, Red, []string{"model m → n"}, 0.8},
		{"a small fall", []spell{good, {30, 9, 1, "b", "m", "f"}}, Eroded, []string{"prompt a → b"}, 0.95},
		{"a harder eval", []spell{good, {30, 9, 1, "a", "m", "g"}}, Flaky, []string{"the eval or its settings changed"}, 0},
		{"code that changes all the time", []spell{good, {9, 10, 0, "a", "m", "g"}, {9, 10, 0, "a", "m", "h"}, good, {30, 9, 1, "a", "m", "i"}}, Eroded, []string{"the eval or its settings changed"}, 0.95},
		{"a lucky night is no record", []spell{{1, 100, 0, "a", "m", "f"}, {60, 17, 3, "b", "m", "f"}}, Flaky, []string{"prompt a → b"}, 0},
		{"just fixed", []spell{{30, 5, 5, "a", "m", "f"}, {1, 5, 0, "b", "m", "f"}}, Steady, []string{"prompt a → b"}, 0},
		{"fixed, with a fail", []spell{{1, 0, 4, "a", "m", "f"}, {1, 9, 1, "b", "m", "f"}}, Flaky, []string{"prompt a → b"}, 0},
		{"fixed from half", []spell{{1, 2, 2, "a", "m", "f"}, {1, 24, 0, "b", "m", "f"}}, Steady, []string{"prompt a → b"}, 0},
		{"just broken", []spell{{1, 20, 0, "a", "m", "f"}, {1, 0, 2, "b", "m", "f"}}, Red, []string{"prompt a → b"}, 0.8},
		{"a dip", []spell{good, {1, 0, 10, "b", "m", "f"}, good}, Steady, []string{"prompt a → b", "prompt b → a"}, 0},
		{"partly fixed", []spell{good, {9, 2, 8, "b", "m", "f"}, {5, 17, 3, "c", "m", "f"}}, Eroded, []string{"prompt a → b", "prompt b → c"}, 0.92},
	} {
		s := Assess("e", c.spells[len(c.spells)-1].version, seriesOf(c.spells...), 0.8)
		var causes []string
		for _, shift := range s.Shifts {
			causes = append(causes, shift.Cause())
		}
		goal, wanted := s.Goal(0.8)
		if !wanted {
			goal = 0
		}
		if s.Condition != c.want || !slices.Equal(causes, c.causes) || goal != c.goal {
			t.Errorf("%s: %s, shifts %q, goal %v; want %s, %q, %v", c.name, s.Condition, causes, goal, c.want, c.causes, c.goal)
		}
	}
}
