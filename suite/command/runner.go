package command

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A runner is the suite.Runner of one suite.
type runner struct {
	Settings
	shop     *Workshop
	kind     kind
	wrap     Wrapper
	patterns patterns
	evals    []suite.Eval
	tests    map[string]test // by eval id
	clock    clock
	// suspects holds the trials that were lost with a process. Each runs alone
	// next, so that the one at fault is found and the others get their results.
	// The value is true after a hang, which may be rare, so that the trial stays alone.
	suspects sync.Map
}

type suspect struct{ version, eval string }

func newRunner(w *Workshop, s Settings, wrap Wrapper) (*runner, error) {
	s.TimeLimit = cmp.Or(s.TimeLimit, 5*time.Minute)
	k, err := kindOf(s)
	if err != nil {
		return nil, err
	}
	k.batched = k.batched && !s.Proxy
	p, err := newPatterns(s.Errors)
	return &runner{Settings: s, shop: w, kind: k, wrap: wrap, patterns: p, tests: map[string]test{}}, err
}

// Run implements suite.Runner.
func (r *runner) Run(ctx context.Context, batch []suite.Request, emit func(suite.Result)) error {
	v := batch[0].Prompt
	seqs := map[string]int{}
	var ids []string
	for _, request := range batch {
		if _, known := r.tests[request.Eval]; !known {
			return fmt.Errorf("%s: the suite has no eval %q", r.Where, request.Eval)
		}
		seqs[request.Eval], ids = request.Seq, append(ids, request.Eval)
	}
	err := r.try(ctx, v, ids, r.wrap, func(id string, result suite.Result) {
		result.Seq = seqs[id]
		emit(result)
	})
	if !isBuildError(err) {
		return err
	}
	for _, request := range batch {
		emit(suite.Result{Seq: request.Seq, Outcome: suite.Unbuildable, Reason: err.Error()})
	}
	return nil
}

// try makes one trial of each eval.
func (r *runner) try(ctx context.Context, v prompts.Version, ids []string, wrap Wrapper, emit func(string, suite.Result)) error {
	return r.shop.with(ctx, v, func(b *bench) error {
		for _, group := range r.groups(v, ids) {
			results, err := r.process(ctx, b, v, group, wrap)
			if err != nil {
				return fmt.Errorf("%s: %w", r.Where, err)
			}
			for i, id := range group {
				emit(id, results[i])
			}
		}
		return nil
	})
}

// groups splits evals among as few processes as the command line's length allows.
func (r *runner) groups(v prompts.Version, ids []string) (groups [][]string) {
	room := 32 << 10
	if runtime.GOOS == "windows" {
		room = 3 << 10
	}
	var group []string
	used := 0
	for _, id := range ids {
		if _, alone := r.suspects.Load(suspect{v.ID, id}); alone || !r.kind.batched {
			groups = append(groups, []string{id})
			continue
		}
		if used += len(id); used > room && group != nil {
			groups, group, used = append(groups, group), nil, len(id)
		}
		group = append(group, id)
	}
	if group != nil {
		groups = append(groups, group)
	}
	return groups
}

func (r *runner) process(ctx context.Context, b *bench, v prompts.Version, ids []string, wrap Wrapper) (results []suite.Result, err error) {
	var extra []string
	if wrap != nil {
		var finish func([]suite.Result) error
		if extra, finish, err = wrap(ctx, r.environ(b), v, ids); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, finish(results)) }()
	}
	tests := make([]test, len(ids))
	for i, id := range ids {
		tests[i] = r.tests[id]
	}
	j, err := r.launch(ctx, b, tests, extra)
	if err != nil {
		return nil, err
	}
	results, lost := r.results(j, ids)
	for i, id := range ids {
		if key := (suspect{b.version, id}); lost && (results[i].Outcome == suite.NotRun || results[i].Outcome == suite.Error) {
			r.suspects.Store(key, j.exit.TimedOut)
		} else {
			r.suspects.CompareAndDelete(key, false)
		}
	}
	if !lost && !j.exit.TimedOut {
		r.clock.add(j.took, results)
	}
	return results, nil
}

// A clock tells the time that processes take to start from that of their trials.
type clock struct {
	mu                sync.Mutex
	processes, trials int
	starting, working time.Duration
}

func (c *clock) add(took time.Duration, results []suite.Result) {
	var working time.Duration
	for _, r := range results {
		working += r.Duration
	}
	working = min(working, took) // a runner may overlap its tests
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes, c.trials = c.processes+1, c.trials+len(results)
	c.starting, c.working = c.starting+took-working, c.working+working
}

func (c *clock) means() (start, perTrial time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.starting / time.Duration(max(c.processes, 1)), c.working / time.Duration(max(c.trials, 1))
}
