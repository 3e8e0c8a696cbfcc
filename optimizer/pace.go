package optimizer

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/promptopt/promptopt/suite"
)

// A Timing sums up the clock time of the calls of a suite's runner, or of the rewriter.
type Timing struct {
	// Cold calls began before any on their version had ended, so they waited for its build.
	Cold int `json:"cold,omitempty"`
	Warm int `json:"warm,omitempty"`
	// ColdStart and WarmStart are the time that the calls spent outside their trials.
	ColdStart time.Duration `json:"cold_start,omitempty"`
	WarmStart time.Duration `json:"warm_start,omitempty"`
	// Working is the rest. It is less than Reported, the sum of the trials' own times, where they overlap.
	Working  time.Duration `json:"working,omitempty"`
	Reported time.Duration `json:"reported,omitempty"`
}

const rewriterKey = "rewriter"

// suiteKey names a suite from one run to the next.
func suiteKey(s suite.Suite) string {
	if len(s.Evals) == 0 {
		return ""
	}
	return "suite of " + slices.MinFunc(s.Evals, func(a, b suite.Eval) int { return strings.Compare(a.ID, b.ID) }).ID
}

// A Pace measures one run's timings. It is safe for concurrent use, and a nil one knows nothing.
type Pace struct {
	// Earlier, if set, lists the latest runs, newest first, for what this one has not measured.
	Earlier func() []Run

	mu      sync.Mutex
	timings map[string]Timing
}

// Timed returns a suite whose calls are measured.
func (p *Pace) Timed(s suite.Suite) suite.Suite {
	s.Runner = &timedRunner{Runner: s.Runner, pace: p, key: suiteKey(s)}
	return s
}

// Of returns the latest timing of a suite, which is zero if there is none.
func (p *Pace) Of(s suite.Suite) Timing { return p.latest(suiteKey(s)) }

// Rewriter is the mean time of a call of the rewriter, or 0 if that is not known.
func (p *Pace) Rewriter() time.Duration {
	t := p.latest(rewriterKey)
	return t.Working / time.Duration(max(t.Warm, 1))
}

func (p *Pace) latest(key string) Timing {
	if t, ok := p.measured()[key]; ok || p == nil || p.Earlier == nil {
		return t
	}
	for _, r := range p.Earlier() {
		if t, ok := r.Timings[key]; ok {
			return t
		}
	}
	return Timing{}
}

func (p *Pace) measured() map[string]Timing {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.timings)
}

// add counts a call that took so long, and whose trials say that they took reported.
func (p *Pace) add(key string, cold bool, took, reported time.Duration) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	t, working := p.timings[key], min(reported, took)
	t.Working += working
	t.Reported += reported
	if cold {
		t.Cold++
		t.ColdStart += took - working
	} else {
		t.Warm++
		t.WarmStart += took - working
	}
	if p.timings == nil {
		p.timings = map[string]Timing{}
	}
	p.timings[key] = t
}

type timedRunner struct {
	suite.Runner
	pace *Pace
	key  string
	// built holds the versions on which a call has ended.
	built sync.Map
}

// Run implements suite.Runner.
func (t *timedRunner) Run(ctx context.Context, batch []suite.Request, emit func(suite.Result)) error {
	version := batch[0].Prompt.ID
	_, warm := t.built.Load(version)
	var reported atomic.Int64
	began := time.Now()
	err := t.Runner.Run(ctx, batch, func(r suite.Result) {
		reported.Add(int64(r.Duration))
		emit(r)
	})
	if err == nil {
		t.pace.add(t.key, !warm, time.Since(began), time.Duration(reported.Load()))
		t.built.Store(version, true)
	}
	return err
}
