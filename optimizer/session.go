package optimizer

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

var (
	// ErrDeclined means that Confirm called the run off.
	ErrDeclined = errors.New("called off before the search")
	// ErrOutage means that trials kept ending in errors.
	ErrOutage = errors.New("trials keep ending in errors")
)

// saveEvery bounds what a crash can lose, together with the pool's tick.
const saveEvery = 500 * time.Millisecond

// A session is one run in progress: its trials in flight, its spending, and
// what it has yet to write to the journal.
type session struct {
	*Optimizer
	run Run
	spending

	flying    map[int]flight
	finished  int
	progress  Progress
	lastError string

	unsaved Entry
	dirty   bool
	savedAt time.Time
	// ledger, if set, returns the ledger to write with each entry.
	ledger func() (*Ledger, error)
	// atStake, if set, reports that a proof is under way.
	atStake func() bool
}

// A flight is a trial that has started.
type flight struct {
	eval    suite.Eval
	version string
	paid    func(suite.Result)
	done    func(suite.Result)
}

func (o *Optimizer) begin(ctx context.Context, kind Kind, target string, versions ...prompts.Version) (*session, context.Context, context.CancelFunc) {
	id := make([]byte, 4)
	_, _ = rand.Read(id)
	s := &session{Optimizer: o, flying: map[int]flight{}, dirty: true}
	s.run = Run{ID: "r" + hex.EncodeToString(id)[:7], Kind: kind, Target: target, Base: versions[0].ID, Model: o.Model, Started: o.now()}
	for _, v := range versions {
		s.unsaved.Versions = append(s.unsaved.Versions, Node{Version: v, At: s.run.Started})
	}
	s.spending = spending{limit: o.Budget, cost: &s.run.Cost, priced: map[string]bool{}}
	s.limit.Trials = o.TrialLimit()
	if o.Budget.Time > 0 {
		ctx, cancel := context.WithTimeoutCause(ctx, o.Budget.Time, &budgetError{"time", o.Budget.Time.String()})
		return s, ctx, cancel
	}
	return s, ctx, func() {}
}

func (o *Optimizer) now() time.Time {
	if o.Now != nil {
		return o.Now()
	}
	return time.Now()
}

func (o *Optimizer) observe(e Event) {
	if o.Observe != nil {
		o.Observe(e)
	}
}

// full reports that no trial can start now.
func (s *session) full() bool { return s.Pool.Full() || s.shortOf(len(s.flying)) != nil }

// start starts a trial if there is room, and calls done with its result.
func (s *session) start(e suite.Eval, v prompts.Version, done func(suite.Result)) bool {
	if s.shortOf(len(s.flying)) != nil || !s.mayRisk(e.ID, len(s.flying)) || !s.Pool.Offer(s.seq, e, v) {
		return false
	}
	s.flying[s.seq] = flight{e, v.ID, s.price(e.ID), done}
	s.dirty = true // a crash must not forget a slow trial, which may be a fail
	s.seq++
	s.run.Cost.Trials++
	return true
}

// drive calls fill to start trials, and takes their results, until done.
func (s *session) drive(ctx context.Context, fill func(), done func() bool) error {
	for !done() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if fill(); done() {
			break
		}
		if short := s.shortOf(0); len(s.flying) == 0 && short != nil {
			return short
		}
		if len(s.flying) == 0 && !s.Pool.Busy() {
			return errors.New("the search wants no trial and has no answer; please report this")
		}
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// await takes the next result, if one comes soon, and saves when that is due.
func (s *session) await(ctx context.Context) error {
	r, err := s.Pool.Wait(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	if r != nil {
		s.take(*r)
	}
	if s.now().Sub(s.savedAt) >= saveEvery {
		return s.save()
	}
	return nil
}

func (s *session) take(r suite.Result) {
	f, ours := s.flying[r.Seq]
	if !ours {
		return
	}
	delete(s.flying, r.Seq)
	s.dirty = true
	f.paid(r)
	if counts(r) == (gate.Counts{}) {
		s.run.Cost.Trials--
	} else {
		s.finished++
		s.unsaved.Trials = append(s.unsaved.Trials, Trial{Run: s.run.ID, Version: f.version, Eval: f.eval.ID, Fingerprint: f.eval.Fingerprint, At: s.now(), Result: r})
	}
	if r.Outcome == suite.Error {
		s.run.Cost.Errors++
		s.lastError = f.eval.ID + ": " + r.Reason
	}
	f.done(r)
	s.report(s.progress.Doing)
}

func (s *session) report(doing string) {
	s.progress.Doing, s.progress.Done = doing, s.finished
	s.observe(s.progress)
}

// counts is a result as the counts of one trial, or of none.
func counts(r suite.Result) gate.Counts {
	switch r.Outcome {
	case suite.Pass:
		return gate.Counts{Pass: 1}
	case suite.Fail:
		return gate.Counts{Fail: 1}
	case suite.Error:
		return gate.Counts{Error: 1}
	case suite.Skip:
		return gate.Counts{Skip: 1}
	case suite.NotRun, suite.Unbuildable:
	}
	return gate.Counts{}
}

func (s *session) outage() error {
	return fmt.Errorf("%w, so nothing was concluded; the last was %s", ErrOutage, s.lastError)
}

func unbuildable(r suite.Result) error {
	return badinput.Errorf("the build fails with the prompt as it is: %s", r.Reason)
}

// save writes what has happened since the last save, if anything has.
func (s *session) save() error {
	if !s.dirty {
		return nil
	}
	s.savedAt = s.now()
	s.run.Updated = s.savedAt
	s.unsaved.Run = s.run
	if s.ledger != nil {
		var err error
		if s.unsaved.Ledger, err = s.ledger(); err != nil {
			return err
		}
	}
	if err := s.Journal.Write(s.unsaved); err != nil {
		return err
	}
	clear(s.unsaved.Trials)
	s.unsaved, s.dirty = Entry{Trials: s.unsaved.Trials[:0]}, false
	return nil
}

// finish records how the run ended, given the error that ended its work, and
// returns the error for the caller. A spent budget is an ending, not an error.
func (s *session) finish(ctx context.Context, err error) error {
	var spent *budgetError
	if errors.As(err, &spent) {
		s.run.Ending, s.run.Why, err = Unsettled, spent.Error()+s.run.Why, nil
	}
	if err != nil {
		s.run.Ending, s.run.Why = Stopped, err.Error()
	}
	// The ending is safe before the last trials are waited for.
	s.dirty = true
	saveErr := s.save()
	if saveErr == nil {
		s.land(ctx, err == nil)
		saveErr = s.save()
	}
	if saveErr != nil && (err == nil || err.Error() != saveErr.Error()) {
		return errors.Join(err, saveErr)
	}
	return err
}

// land waits for the trials in flight, which are paid for. After a fault or an
// interrupt it waits only briefly, and only where a rerun would otherwise have to
// count them as fails.
func (s *session) land(ctx context.Context, ended bool) {
	const grace = 10 * time.Second
	if !ended {
		if s.atStake == nil || !s.atStake() {
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
	}
	for len(s.flying) > 0 {
		if s.await(ctx) != nil {
			return
		}
	}
}
