package nightly

import (
	"errors"
	"slices"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite/external"
)

// A budget holds all of a night's runs, over all its starts, to one budget.
type budget struct {
	// limit has Trials and Attempts set.
	limit optimizer.Budget
	cost  optimizer.Cost
	// since is when the night would have started, had it never been stopped.
	since time.Time
}

func (b *budget) spent() review.Cost {
	return review.Cost{Cost: b.cost, Seconds: time.Since(b.since).Seconds()}
}

// share returns a share of what is left as the budget of one run, or else names
// the limit that has no room for one. A run starts its first trial without
// knowing the price, so room means the night's mean price twice over.
// Attempts are not shared, and may be used up.
func (b *budget) share(share float64) (run optimizer.Budget, short string) {
	used, trials := b.cost.Usage, max(b.cost.Trials, 1)
	run.Attempts = b.limit.Attempts - b.cost.Attempts
	run.Trials = int(share * float64(b.limit.Trials-b.cost.Trials))
	if run.Trials < 1 {
		return run, "trials"
	}
	if b.limit.Tokens > 0 {
		run.Tokens = int(share * float64(b.limit.Tokens-used.Tokens()))
		if run.Tokens <= 2*used.Tokens()/trials {
			return run, "tokens"
		}
	}
	if b.limit.Dollars > 0 {
		run.Dollars = share * (b.limit.Dollars - used.Dollars)
		if run.Dollars <= 2*used.Dollars/float64(trials) {
			return run, "dollars"
		}
	}
	if b.limit.Time > 0 {
		run.Time = time.Duration(share * float64(b.limit.Time-time.Since(b.since))).Round(time.Millisecond)
		if run.Time <= 0 {
			return run, "time"
		}
	}
	return run, ""
}

// run gives one run a share of what is left of the budget. Where that is too
// little to start, it ends undecided with no id.
func (n *night) run(doing string, share float64, step project.Step) (project.Result, error) {
	limit, short := n.budget.share(share)
	if short != "" {
		unstarted := optimizer.Run{Ending: optimizer.Unsettled, Why: "The night's budget." + short + " ran out."}
		return project.Result{Outcome: optimizer.Outcome{Run: unstarted}}, nil
	}
	j := journal{n.own.Store, n}
	if n.stack != nil {
		j.Journal = n.stack.Journal()
	}
	result, err := step(project.RunOptions{Doing: doing, Budget: &limit, Journal: j})
	n.budget.cost.Add(result.Run.Cost)
	// A suite that fails to show that it reads the candidate may do so by chance,
	// so the night has no answer. An agent's set-up is a mistake in the config.
	if errors.Is(err, project.ErrNotReady) && !errors.Is(err, external.ErrSetup) {
		err = errors.New(err.Error())
	}
	return result, err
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
	return j.night.own.Store.PutNight(record)
}
