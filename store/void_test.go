package store

import (
	"testing"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/suite"
)

func TestReplayedTrialsCountForNothing(t *testing.T) {
	s, a, b := newStore(t), version("a"), version("b")
	outage, run, fix := night(0, a, "x", "px"), night(1, a, "x", "pppp"), accepted(2, "x", a, b)
	outage.Run.Ending, outage.Run.Why = optimizer.Stopped, "the model is down"
	ok(t, s.Write(outage))
	fix.Trials = append(played(fix.Run, a, "x", "xxx"), played(fix.Run, b, "x", "ppp")...)
	for _, e := range []optimizer.Entry{run, fix} {
		ok(t, s.Write(e))
		e.Run.Ending, e.Run.Void = optimizer.Stopped, true
		ok(t, s.Write(optimizer.Entry{Run: e.Run}))
	}
	ok(t, s.Observe(b, day(3)))

	runOf := func(p Point) string { return p.Run }
	equal(t, "series", each(must(s.Series("x")), runOf), []string{outage.Run.ID})
	equal(t, "trends", each(must(s.Trends(day(0)))["x"], runOf), []string{outage.Run.ID})
	memory := must(s.Recall(a.ID, "x", []suite.Eval{{ID: "x", Fingerprint: "f"}}))
	equal(t, "what a fix starts from", []int{memory.History["x"].N(), memory.Lately["x"].N()}, []int{2, 2})
	equal(t, "the run's own counts stay", must(s.Tallies(run.Run.ID))[0].Pass, 4)
}
