package optimizer

import (
	"cmp"
	"context"
	"slices"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/suite"
)

// mostExamples is how many of the target's trials are kept for the rewriter, of each outcome.
const mostExamples = 3

// confirmRed runs the target on the base until it is seen to be red or green.
// It also returns what those trials cost.
func (s *search) confirmRed(ctx context.Context) (red bool, fresh Past, err error) {
	// Trials go out in waves, each counted whole, so that slow failures count too.
	const wave = 8
	p, target := &s.place, s.evals[0]
	var fault error
	var room, streak int
	record := func(r suite.Result) {
		p.Old[0] = p.Old[0].Plus(counts(r))
		switch r.Outcome {
		case suite.Pass, suite.Fail:
			streak = 0
			fresh.Counts, fresh.Duration = fresh.Plus(counts(r)), fresh.Duration+r.Duration
			fresh.Usage.Add(r.Usage)
			p.keep(r)
		case suite.Error:
			if streak++; streak >= gate.OutageAfter {
				fault = s.outage()
			}
		case suite.Skip:
			fault = badinput.Errorf("the suite skips %s, so it cannot be fixed: %s", target.ID, r.Reason)
		case suite.Unbuildable:
			fault = unbuildable(r)
		case suite.NotRun:
		}
	}
	s.report("checking that the target fails")
	err = s.drive(ctx, func() {
		if len(s.flying) == 0 {
			room = min(wave, max(s.Concurrency, 1))
		}
		for room > 0 && s.start(target, s.base, record) {
			room--
		}
		// Trials of the guards on the base serve every candidate's screen.
		for i := 1; i < len(s.evals) && s.Pool.Spare(); i++ {
			if !isTarget(s.evals[i], target.ID) {
				s.start(s.evals[i], s.base, func(r suite.Result) { p.Old[i] = p.Old[i].Plus(counts(r)) })
			}
		}
	}, func() bool {
		var settled bool
		red, settled = gate.Redness(p.Old[0], s.Gate.Green)
		return fault != nil || settled && len(s.flying) == 0
	})
	s.run.Before = p.Old[0]
	return red, fresh, cmp.Or(err, fault)
}

// keep holds on to a trial if it shows something new.
func (p *place) keep(r suite.Result) {
	kept := &p.Failing
	if r.Outcome == suite.Pass {
		kept = &p.Passing
	}
	if len(*kept) < mostExamples && !slices.ContainsFunc(*kept, func(k suite.Result) bool { return k.Reason == r.Reason }) {
		*kept = append(*kept, r)
	}
}
