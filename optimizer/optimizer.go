// Package optimizer searches for an edit that the gate accepts, within a
// budget, and writes what it does to a journal. It sees neither HTTP nor bbolt,
// so the benchmark runs the same search in memory.
package optimizer

import (
	"context"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/optimizer/rewriter"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// An Optimizer holds the parts that runs are made from. It does one at a time.
type Optimizer struct {
	// Evals is the whole suite, holdouts included.
	Evals    []suite.Eval
	Pool     Pool
	Rewriter Rewriter
	Journal  Journal
	Gate     gate.Settings
	Budget   Budget
	Limits   rewriter.Limits
	// Concurrency is the pool's.
	Concurrency int
	// Suites are those behind Evals. Their limits go into the estimate of time.
	Suites []suite.Suite
	// Model names the agent's model in the records.
	Model string

	// Writable, if set, says why a candidate could not be written to the prompt's files.
	Writable func(prompts.Version) error
	// Observe, if set, is told of each Event. It must not block.
	Observe func(Event)
	// Confirm, if set, may call a fix off once its cost has been estimated.
	Confirm func(Estimate) bool
	// ConfirmHeld, if set, says why a change that passed the gate in a check was not really tested.
	ConfirmHeld func(gate.Report) error
	// Now defaults to time.Now.
	Now func() time.Time
	// Comments are what reviewers said of earlier proposals, for the rewriter.
	Comments []string
	// Declined lists edits that people have turned down. They are not proposed again.
	Declined [][]prompts.Edit

	seq int // numbers the trials of all runs on Pool
}

// A Pool keeps trials in flight. Its methods are those of [suite.Pool].
type Pool interface {
	Full() bool
	Busy() bool
	Spare() bool
	Offer(seq int, e suite.Eval, v prompts.Version) bool
	Wait(ctx context.Context) (*suite.Result, error)
}

// A Rewriter proposes edits.
type Rewriter interface {
	Propose(ctx context.Context, b rewriter.Brief) (rewriter.Answer, error)
}

// An Outcome is a finished run with what it found. It is valid beside an error too.
type Outcome struct {
	Run      Run
	Attempts []Attempt
	// Best is the attempt behind Run.Candidate, if there is one. When an earlier
	// run had already found the fix, it is that run's.
	Best *Attempt
	// Candidate is the version that Run.Candidate names.
	Candidate prompts.Version
}

// An Event is a step of a run: a Red, an Estimate, a Trying, a Progress, or an
// Attempt that has ended.
type Event any

// Red says that the target fails on the base.
type Red struct {
	Target string
	Counts gate.Counts
}

// Trying says that a candidate has come to the gate.
type Trying struct {
	Attempt Attempt
	// Resumed is set when an earlier run left it there.
	Resumed bool
}

// Progress follows each trial, and comes before each call of the rewriter.
type Progress struct {
	// Doing is a few words, such as "screening the guards".
	Doing string
	// Done counts finished trials. Total is 0 when it is not known.
	Done, Total int
}
