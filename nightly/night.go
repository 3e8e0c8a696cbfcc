// Package nightly does a night's work unattended, and schedules nights.
//
// A night measures the suite on the newest base branch, fixes the evals that
// need it within one budget, and leaves its proposals in a pull request. It
// takes no undecided candidate, and never merges.
package nightly

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/pullrequest"
	"github.com/promptopt/promptopt/store"
)

// resumable is how long after its start a stopped night can go on. Later, its
// rates are yesterday's, and the next night is owed a budget of its own.
const resumable = 20 * time.Hour

// A Project is a folder's prompt and evals, ready to run.
type Project struct {
	// Optimizer has a pool and a rewriter. Its budget is the whole night's.
	Optimizer *optimizer.Optimizer
	Source    *prompts.Source
	Base      prompts.Version
	// Trials is how often each eval is run.
	Trials int
	// Verify shows that the suite tests a candidate and not the original. It is
	// called before each run that gates one, and so should do its work once.
	Verify func() error
	// Lock claims the search from a version for a target.
	Lock  func(base prompts.Version, target string) (release func(), err error)
	Close func()
}

// Options are the parts that a night is made from.
type Options struct {
	Store *store.Store
	// Open wires the project in a checkout of the base branch to Store. Given nil,
	// when no base branch can be had, it wires the user's own.
	Open func(ctx context.Context, base *git.Checkout) (*Project, error)
	// Publisher is nil outside a git repository.
	Publisher *pullrequest.Publisher
	// Redact takes secrets out of the text of errors.
	Redact func(string) string
	// Watch, if set, is told of each run as it starts. It returns an observer
	// of the run's events, and a function to call at its end.
	Watch func(doing string) (observe func(optimizer.Event), end func())
}

// A night is one start of a night.
type night struct {
	Options
	*Project
	record store.Night
	purse  purse
	// stack is nil when nothing can be published. Each fix is then made on the base.
	stack  *pullrequest.Stack
	report review.NightReport
}

// Run does a night, or the rest of one that was stopped. The report is valid
// beside an error. When ctx ends, the night is left for the next call.
func Run(ctx context.Context, o Options) (review.NightReport, error) {
	release, err := o.Store.Lock("the night")
	if err != nil {
		return review.NightReport{}, err
	}
	defer release()
	n := &night{Options: o, purse: purse{since: time.Now()}}
	n.report.Started = n.purse.since
	err = n.proceed(ctx)
	n.report.N, n.report.Cost = n.record.N, n.purse.spent()
	n.report.Cost.Uncounted = slices.ContainsFunc(n.report.Fixes, func(r review.Run) bool { return r.Cost.Uncounted })
	if ctx.Err() != nil {
		n.report.Summary = "interrupted"
		return n.report, context.Cause(ctx)
	}
	if err != nil {
		n.problem("The night stopped: %v", err)
	}
	n.report.Summary = n.report.Headline()
	return n.report, cmp.Or(err, n.end())
}

func (n *night) proceed(ctx context.Context) (err error) {
	checkout, newest := n.checkout(ctx)
	if checkout != nil {
		defer checkout.Close()
		n.report.Commit = checkout.Head
	}
	if n.Project, err = n.Open(ctx, checkout); err != nil {
		if newest {
			err = errors.Join(err, n.Publisher.WarnUntested(ctx, checkout))
		}
		return err
	}
	defer n.Close()
	n.report.Base, n.report.Model = n.Base.ID, n.Optimizer.Model
	if err := n.begin(); err != nil {
		return err
	}
	if newest {
		n.findStack(ctx, checkout)
	}
	err = n.measure(ctx)
	if err := cmp.Or(n.assess(), err); err != nil {
		return err
	}
	if err = n.restack(ctx, checkout); err == nil {
		err = n.fixAll(ctx)
	}
	// What was proved before an outage is still worth handing over.
	n.publish(ctx, err)
	return err
}

// checkout returns the newest base branch. Failing that it returns the commit
// that a night ran last, as nobody pulls a daemon's work tree, and its old prompt
// would read as a fall in every eval fixed since. With nil, the work tree must do.
func (n *night) checkout(ctx context.Context) (c *git.Checkout, newest bool) {
	if n.Publisher == nil {
		return nil, false
	}
	c, err := n.Publisher.Checkout(ctx)
	if err == nil {
		return c, true
	}
	instead := "the work tree"
	if last, _ := lastReport(n.Store); last.Commit != "" {
		if c, _ = n.Publisher.Repo.Checkout(ctx, last.Commit); c != nil {
			instead = "the last night's commit"
		}
	}
	n.problem("The base branch could not be had, so %s was run and nothing was pushed: %v", instead, err)
	return c, false
}

// lastReport returns that of the last night which came to an end, or a zero one.
func lastReport(s *store.Store) (report review.NightReport, err error) {
	nights, err := s.Nights(0)
	for _, stored := range nights {
		if len(stored.Summary) > 0 {
			err = json.Unmarshal(stored.Summary, &report)
			break
		}
	}
	return report, err
}

// begin takes up a stopped night with what it has spent, or else starts one.
func (n *night) begin() (err error) {
	n.purse.limit = n.Optimizer.Budget
	n.purse.limit.Trials = n.Optimizer.TrialLimit()
	if n.record, err = unfinished(n.Store, time.Now()); err != nil {
		return err
	}
	if n.record.N == 0 {
		n.record.Started = n.report.Started
		return n.Store.PutNight(&n.record)
	}
	n.report.Started = n.record.Started
	n.note("This night was stopped, and went on with its trials and the rest of its budget.")
	for _, id := range n.record.Runs {
		r, err := n.Store.Run(id)
		if err != nil {
			return err
		}
		n.purse.pay(r.Cost)
		n.purse.since = n.purse.since.Add(-r.Updated.Sub(r.Started))
	}
	return nil
}

// unfinished returns the night that is to go on, or a zero one.
func unfinished(s *store.Store, now time.Time) (store.Night, error) {
	last, err := s.Nights(1)
	if len(last) == 0 || len(last[0].Summary) > 0 || now.Sub(last[0].Started) > resumable {
		return store.Night{}, err
	}
	return last[0], nil
}

// end stores the summary, without what its runs and the series already hold.
func (n *night) end() (err error) {
	if n.record.N == 0 {
		return nil
	}
	short := n.report
	short.Evals, short.Fixes = short.Notable(), nil
	if n.record.Summary, err = json.Marshal(short); err != nil {
		return err
	}
	return n.Store.PutNight(&n.record)
}

func (n *night) note(format string, args ...any) {
	n.report.Notes = append(n.report.Notes, n.Redact(fmt.Sprintf(format, args...)))
}

func (n *night) problem(format string, args ...any) {
	n.report.Problems = append(n.report.Problems, n.Redact(fmt.Sprintf(format, args...)))
}

// work is one run of an optimizer.
type work func(*optimizer.Optimizer) (optimizer.Outcome, error)

// run gives one run a share of what is left of the budget. Where that is too
// little to start, it ends undecided with no id.
func (n *night) run(doing string, share float64, do work) (optimizer.Outcome, error) {
	budget, short := n.purse.share(share)
	if short != "" {
		return optimizer.Outcome{Run: optimizer.Run{Ending: optimizer.Unsettled, Why: "The night's budget." + short + " ran out."}}, nil
	}
	o := n.Optimizer
	defer func(was optimizer.Journal, green float64) { o.Journal, o.Gate.Green = was, green }(o.Journal, o.Gate.Green)
	if n.stack != nil {
		o.Journal = n.stack.Journal()
	}
	o.Budget, o.Journal = budget, journal{o.Journal, n}
	if n.Watch != nil {
		var end func()
		o.Observe, end = n.Watch(doing)
		defer end()
	}
	out, err := do(o)
	n.purse.pay(out.Run.Cost)
	return out, err
}

// A journal enters each run in the night's record as it starts, so that what it
// spent counts even after kill -9.
type journal struct {
	optimizer.Journal
	night *night
}

func (j journal) Write(e optimizer.Entry) error {
	record := &j.night.record
	if err := j.Journal.Write(e); err != nil || slices.Contains(record.Runs, e.Run.ID) {
		return err
	}
	record.Runs = append(record.Runs, e.Run.ID)
	return j.night.Store.PutNight(record)
}
