// Package nightly does a night's work unattended, and schedules nights.
//
// A night measures the suite on the newest base branch, fixes the evals that
// need it within one budget, and leaves its proposals in a pull request. It
// takes no undecided candidate, and never merges.
package nightly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/project/publish"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// resumable is how long after its start a stopped night can go on. Later, its
// rates are yesterday's, and the next night is owed a budget of its own.
const resumable = 20 * time.Hour

// A night is one start of a night.
type night struct {
	// own is the user's project, and base the one that runs: the base branch's, where that can be had.
	own  *project.Project
	base *project.Loaded
	// publisher is nil outside a git repository.
	publisher *publish.Publisher
	record    store.Night
	budget    budget
	// stack is nil when nothing can be published. Each fix is then made on the base.
	stack  *publish.Stack
	report review.NightReport
}

// Check says why no night could start in a project. It reaches no forge and no model.
func Check(ctx context.Context, p *project.Project) error {
	if err := needBudget(p.Config); err != nil {
		return err
	}
	_, _, err := publisherOf(ctx, p)
	return err
}

func needBudget(cfg *configs.Config) error {
	if cfg.HasBudget {
		return nil
	}
	return badinput.Errorf("%s has no budget, and nobody watches what a night spends; add one such as `budget: {trials: 3000, time: 2h}`", filepath.Base(cfg.Path))
}

// publisherOf returns a note in place of a publisher where git cannot be used.
func publisherOf(ctx context.Context, p *project.Project) (_ *publish.Publisher, notes []string, _ error) {
	if _, err := git.Open(ctx, p.Config.Dir); err != nil {
		return nil, []string{fmt.Sprintf("The files were run as they are, and no branch or pull request was made (%v).", err)}, nil
	}
	publisher, err := p.Publisher(ctx)
	return publisher, nil, err
}

// Run does a night, or the rest of one that was stopped. The report is valid
// beside an error, and is stored unless the night could not start. When ctx
// ends, the night is left for the next call.
func Run(ctx context.Context, p *project.Project) (review.NightReport, error) {
	n := &night{own: p, budget: budget{since: time.Now()}}
	n.report.Started = n.budget.since
	var notes []string
	release, err := p.Store.Lock("the night")
	if err == nil {
		defer release()
		n.publisher, notes, err = publisherOf(ctx, p)
	}
	if err == nil {
		err = n.proceed(ctx)
	}
	n.report.N, n.report.Cost = n.record.N, n.budget.spent()
	switch {
	case ctx.Err() != nil:
		n.report.Ending, n.report.Summary = optimizer.Stopped, "interrupted"
		return n.report, context.Cause(ctx)
	case n.record.N == 0:
		n.report.Ending = review.NotStarted
		n.report.AddProblem(p.Redactor().String(err.Error()))
		return n.report, err
	case err != nil:
		n.problem("The night stopped: %v", err)
	}
	n.report.Notes = slices.Concat(n.report.Notes, notes, p.Prune())
	n.report.Ending, n.report.Summary = review.Ended, n.report.Headline()
	return n.report, cmp.Or(err, review.SaveNight(p.Store, &n.report))
}

func (n *night) proceed(ctx context.Context) (err error) {
	checkout, newest := n.checkout(ctx)
	if checkout != nil {
		defer checkout.Close()
		n.report.Commit = checkout.Head
	}
	if n.base, err = n.load(ctx, checkout); err != nil {
		if newest {
			err = errors.Join(err, n.publisher.WarnUntested(ctx, checkout))
		}
		return err
	}
	n.report.Base, n.report.Model = n.base.Prompt.ID, n.base.Config.Agent.Endpoint.Model
	if err := n.begin(); err != nil {
		return err
	}
	if newest {
		n.findStack(ctx, checkout)
	}
	n.doing("running the suite")
	err = n.measure(ctx)
	if err := cmp.Or(n.assess(), err); err != nil {
		return err
	}
	n.doing("working on fixes")
	if err = n.restack(ctx, checkout); err == nil {
		err = n.fixAll(ctx)
	}
	// What was proved before an outage is still worth handing over.
	n.publish(ctx, err)
	return err
}

// load returns the project in a checkout or, given nil, the user's own.
func (n *night) load(ctx context.Context, checkout *git.Checkout) (*project.Loaded, error) {
	if checkout == nil {
		return loadForFixing(ctx, n.own)
	}
	p, err := n.own.OnBase(n.publisher, checkout)
	if err != nil {
		return nil, err
	}
	l, err := loadForFixing(ctx, p)
	if err != nil {
		advice := "commit it there"
		if n.publisher.Remote != "" {
			advice = "commit and push it"
		}
		err = fmt.Errorf("on %s: %w\n(a night runs that branch and not your work tree, so after a change, %s)", n.publisher.Ref(n.publisher.Into), err, advice)
	}
	return l, err
}

func loadForFixing(ctx context.Context, p *project.Project) (*project.Loaded, error) {
	if err := needBudget(p.Config); err != nil {
		return nil, err
	}
	l, err := p.Load(ctx)
	if err != nil {
		return nil, err
	}
	return l, l.CanFix()
}

// checkout returns the newest base branch. Failing that it returns the commit
// that a night ran last, as nobody pulls a daemon's work tree, and its old prompt
// would read as a fall in every eval fixed since. With nil, the work tree must do.
func (n *night) checkout(ctx context.Context) (c *git.Checkout, newest bool) {
	if n.publisher == nil {
		return nil, false
	}
	c, err := n.publisher.Checkout(ctx)
	if err == nil {
		return c, true
	}
	instead := "the work tree"
	if last, _ := review.LastNight(n.own.Store); last.Commit != "" {
		if c, _ = n.publisher.Repo.Checkout(ctx, last.Commit); c != nil {
			instead = "the last night's commit"
		}
	}
	n.problem("The base branch could not be had, so %s was run and nothing was pushed: %v", instead, err)
	return c, false
}

// begin takes up a stopped night with what it has spent, or else starts one.
func (n *night) begin() (err error) {
	n.budget.limit = n.base.Config.Budget.WithDefaults(len(n.base.Evals))
	if n.record, err = unfinished(n.own.Store, time.Now()); err != nil {
		return err
	}
	if n.record.N == 0 {
		n.record.Started = n.report.Started
		return n.own.Store.PutNight(&n.record)
	}
	n.report.Started = n.record.Started
	n.note("This night was stopped, and went on with its trials and the rest of its budget.")
	for _, id := range n.record.Runs {
		r, err := n.own.Store.Run(id)
		if err != nil {
			return err
		}
		n.budget.cost.Add(r.Cost)
		n.budget.since = n.budget.since.Add(-r.Updated.Sub(r.Started))
	}
	return n.own.Store.PutNight(&n.record)
}

// unfinished returns the night that is to go on, or a zero one. Those that could
// not start since are not in its way.
func unfinished(s *store.Store, now time.Time) (store.Night, error) {
	nights, err := s.Nights(0)
	for _, stored := range nights {
		if now.Sub(stored.Started) > resumable {
			break
		}
		if len(stored.Summary) == 0 {
			return stored, nil
		}
		if report, err := review.ReadNight(stored); err != nil || report.Ending != review.NotStarted {
			return store.Night{}, err
		}
	}
	return store.Night{}, err
}

// doing stores the report so far, for the pages. A store that cannot take it
// fails the next run too, which is where that is told.
func (n *night) doing(what string) {
	n.report.Summary = what
	n.record.Draft, _ = n.report.Stored()
	_ = n.own.Store.PutNight(&n.record)
}

func (n *night) note(format string, args ...any) {
	n.report.Notes = append(n.report.Notes, n.own.Redactor().String(fmt.Sprintf(format, args...)))
}

func (n *night) problem(format string, args ...any) {
	n.report.Problems = append(n.report.Problems, n.own.Redactor().String(fmt.Sprintf(format, args...)))
}
