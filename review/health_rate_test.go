package review

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/store"
)

// runsOf reads runs such as "a:9/10 a':errors". The letter is the version, and
// a mark after it is another form of the eval.
func runsOf(history string) (points []store.Point) {
	for run := range strings.FieldsSeq(history) {
		name, result, _ := strings.Cut(run, ":")
		p := store.Point{At: time.Unix(0, 0).AddDate(0, 0, len(points)), Version: name[:1], Fingerprint: name[1:]}
		switch result {
		case "errors":
			p.Error = 3
		case "skips":
			p.Skip = 3
		default:
			_, _ = fmt.Sscanf(result, "%d/%d", &p.Pass, &p.Fail)
			p.Fail -= p.Pass
		}
		points = append(points, p)
	}
	return points
}

func TestWhichTrialsARateIsMadeOf(t *testing.T) {
	for _, c := range []struct{ history, on, want string }{
		{"a:10/10 b:0/5", "b", "red 0/5, fell from 100%"},
		{"a:3/3 b:0/1", "b", "red 0/1, fell from 100%"},
		{"a:10/10 b:3/5", "b", "red 3/5, fell from 100%"},
		{"a:10/10 a':1/5", "a", "red 1/5, fell from 100%"},
		{"a:10/10 b:0/5 c:0/1", "c", "red 0/6, fell from 100%"},
		{"a:10/10 b:errors b:0/5", "b", "red 0/5, fell from 100%"},
		{"a:10/10 b:0/5 c:5/5", "c", "steady 5/5"},
		{"a:1/1 b:0/1 c:1/1", "c", "steady 1/1"},
		{"a:30/30 a:0/10", "a", "red 0/10, drifted from 100%"},
		{"a:50/50 b:4/5", "b", "steady 54/55"},
		{"a:90/100 b:3/5", "b", "flaky 93/105"},
		{"a:28/80 b:4/5", "b", "red 32/85"},
		{"a:20/80 b:4/5", "b", "red 24/85"},
		{"a:28/80 b:1/1 c:2/2", "c", "red 31/83"},
		{"a:28/80 b:4/5 b:9/10", "b", "flaky 13/15"},
		{"a:0/20 b:4/5", "b", "flaky 4/5"},
		{"a:60/80 b:25/30", "b", "flaky 25/30"},
		// A return to an old text.
		{"a:10/10 b:0/5", "a", "steady 10/10"},
		{"a:10/10 b:0/5 a:1/1", "a", "steady 11/11"},
		{"a:28/80 b:20/20 a:4/5", "a", "red 32/85"},
		{"a:20/20 b:20/20 b:0/20 a:0/2", "a", "red 0/22, drifted from 100%"},
		{"a:10/10", "b", "unmeasured –"},
		// Runs without a pass or a fail.
		{"a:10/10 a:errors a:errors a:errors a:errors", "a", "no-answer –"},
		{"a:0/10 a:errors", "a", "no-answer –"},
		{"a:errors", "a", "no-answer –"},
		{"a:10/10 b:errors", "b", "no-answer –"},
		{"a:10/10 b:errors", "a", "steady 10/10"},
		{"a:10/10 a:errors a:5/5", "a", "steady 15/15"},
		{"a:10/10 a:skips", "a", "unmeasured –"},
	} {
		s := Assess("e", c.on, runsOf(c.history), 0.8)
		got := fmt.Sprint(s.Condition, " ", s.Now.Fraction())
		if descent, _, fell := strings.Cut(s.Descent(), " on "); fell {
			got += ", " + descent
		}
		if got != c.want {
			t.Errorf("%s, on %s: %s; want %s", c.history, c.on, got, c.want)
		}
	}
}

func TestCaveats(t *testing.T) {
	for history, want := range map[string]string{
		"a:10/10 a:errors a:errors": "only errors in its last 2 runs; its rate before that was 10/10",
		"b:10/10 a:errors":          "only errors in its last run",
		"a:skips":                   "skipped in its last run",
		"b:28/80 a:4/5":             "4/5 since the last change, so earlier trials still count",
		"b:10/10 a:5/5":             "",
		"b:1/1":                     "not measured on the current prompt",
	} {
		if got := Assess("e", "a", runsOf(history), 0.8).Caveat(); got != want {
			t.Errorf("%s: %q, want %q", history, got, want)
		}
	}
}

// randomHistory has edits, returns to old texts, changes to the eval and outages.
func randomHistory(r *rand.Rand) []store.Point {
	points, rates := make([]store.Point, 1+r.IntN(25)), map[string]float64{}
	version, form := "a", ""
	for i := range points {
		if r.IntN(3) == 0 {
			version = string(rune('a' + r.IntN(5)))
		}
		if r.IntN(10) == 0 {
			form += "'"
		}
		if _, known := rates[version+form]; !known {
			rates[version+form] = []float64{0, 0.35, 0.85, 1, 1}[r.IntN(5)]
		}
		p := store.Point{At: time.Unix(0, 0).AddDate(0, 0, i), Version: version, Fingerprint: form}
		for range 1 + r.IntN(12) {
			if r.Float64() < rates[version+form] {
				p.Pass++
			} else {
				p.Fail++
			}
		}
		if r.IntN(8) == 0 {
			p.Counts = gate.Counts{Error: 3}
		}
		points[i] = p
	}
	return points
}

func TestTheRulesHoldForAnyHistory(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 5000 {
		points := randomHistory(r)
		last := points[len(points)-1]
		s := Assess("e", last.Version, points, 0.8)
		_, wanted := s.Goal(0.8)
		later := Assess("e", last.Version, append(points, store.Point{At: last.At, Version: "z", Counts: gate.Counts{Fail: 9}}), 0.8)
		var onSetup gate.Counts
		for _, p := range points {
			if setupOf(&p) == setupOf(&last) {
				onSetup = onSetup.Plus(p.Counts)
			}
		}
		rules := map[string]bool{
			"no answer is a last run of errors":     (s.Condition == NoAnswer) == (last.N() == 0),
			"red is a rate under green":             (s.Condition == Red) == (s.Now.N() > 0 && s.Now.Counts.Rate() < 0.8),
			"a night wants what is red or fell":     wanted == (s.Condition == Red || !s.Best.IsZero()),
			"own trials are of the latest setup":    s.Own.Pass <= onSetup.Pass && s.Own.Fail <= onSetup.Fail && s.Own.N() >= last.N(),
			"enough trials stand alone":             s.Own.N() < enoughTrials || s.Own.Counts == s.Now.Counts,
			"three fails and no pass are red":       s.Own.Pass > 0 || s.Own.Fail < 3 || s.Condition == Red,
			"a later prompt changes nothing of one": later.Condition == s.Condition && later.Now.Counts == s.Now.Counts,
		}
		for _, shift := range s.Shifts {
			first := points[shift.Index]
			rules[fmt.Sprint("the shift at ", shift.Index, " is at a pass or a fail")] = first.N() > 0 && first.At.Equal(shift.At)
		}
		for rule, holds := range rules {
			if !holds {
				t.Fatalf("not so that %s: %+v", rule, s)
			}
		}
	}
}

func TestAHarmlessEditSeldomChangesRedOrGreen(t *testing.T) {
	const edits = 2000
	r := rand.New(rand.NewPCG(4, 4))
	for _, rate := range []float64{0.2, 0.35, 0.5, 0.9, 0.95, 0.99} {
		wrong := 0
		for range edits {
			points := nightsAt(r, 41, func(int) float64 { return rate })
			points[40].Version = "edited"
			if red := Assess("e", "edited", points, 0.8).Condition == Red; red != (rate < 0.8) {
				wrong++
			}
		}
		t.Logf("at %v, %d of %d", rate, wrong, edits)
		if wrong > edits/20 {
			t.Errorf("at %v, %d of %d edits moved the eval across green", rate, wrong, edits)
		}
	}
}
