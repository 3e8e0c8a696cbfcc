// Package pullrequest hands proposals to people: as commits on one branch, with
// one pull request that shows their evidence.
//
// A caller takes these steps, in order:
//
//	p.Sync            learn what people did with earlier requests
//	p.Checkout        get the newest base branch
//	p.Stack           find the fixes that already wait on top of it
//	s.Restack         gate them again, if the base's prompt has changed
//	s.Add             for each proposal that was found on s.Top()
//	p.Publish         always, since it also finishes what a crash cut short
package pullrequest

import (
	"context"
	"errors"

	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A Publisher keeps one prompt's requests.
type Publisher struct {
	// BeforeCommit, if set, runs in the project's folder of a checkout, after each fix is written there.
	BeforeCommit func(ctx context.Context, dir string) error
}

// Sync reads what became of the requests, and returns those whose state has changed.
func (p *Publisher) Sync(context.Context) ([]store.Request, error) { return nil, errors.ErrUnsupported }

// Checkout fetches the base branch and checks it out. The caller closes it.
func (p *Publisher) Checkout(context.Context) (*git.Checkout, error) {
	return nil, errors.ErrUnsupported
}

// Stack returns what waits on top of the prompt that source reads in a checkout of the base.
func (p *Publisher) Stack(context.Context, *git.Checkout, *prompts.Source) (*Stack, error) {
	return nil, errors.ErrUnsupported
}

// Publish gates several fixes as a whole, pushes them, and opens or updates the request.
func (p *Publisher) Publish(context.Context, *Stack, Gate) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Advise gives an optimizer the edits that people declined, and their comments.
func Advise(*optimizer.Optimizer, *store.Store) error { return errors.ErrUnsupported }

// A Gate runs trials on the base branch's evals.
type Gate interface {
	// Regate is Optimizer.Regate, for the earlier attempt's target.
	Regate(ctx context.Context, base prompts.Version, earlier optimizer.Attempt) (optimizer.Outcome, error)
	// Check is Optimizer.Check, with the same evals on both sides.
	Check(ctx context.Context, base, changed prompts.Version) (optimizer.Outcome, error)
}

// A Stack is the base branch's prompt, and the fixes on top of it.
type Stack struct {
	Base prompts.Version
	// Fixes were each accepted on top of the one before.
	Fixes []optimizer.Attempt
	// Request is the one that waits for a person. Its Branch is empty if none does.
	Request store.Request
	// Held, unless empty, is a sentence on why nothing can be added until a person acts.
	Held string
}

// Top is the version that the next fix starts from.
func (s *Stack) Top() prompts.Version { return s.Base }

// Journal is the one for runs on Top, which must not become the lineage's head.
func (s *Stack) Journal() optimizer.Journal { return nil }

// Restack gates the request's fixes again if the base's prompt has changed, and drops those that fail.
func (s *Stack) Restack(context.Context, Gate) error { return errors.ErrUnsupported }

// Add stacks the proposal of a run that ended Fixed on Top.
func (s *Stack) Add(optimizer.Outcome) error { return errors.ErrUnsupported }

// An Action is what Publish did.
type Action string

// The actions.
const (
	Nothing   Action = "nothing"
	Opened    Action = "opened"
	Updated   Action = "updated"
	Branched  Action = "branched"
	Withdrawn Action = "withdrawn"
)

// A Result is what came of publishing a stack.
type Result struct {
	Action Action `json:"action"`
	// Summary says so in one line.
	Summary string `json:"summary"`
	Branch  string `json:"branch,omitempty"`
	Number  int    `json:"number,omitempty"`
	URL     string `json:"url,omitempty"`
	// Targets are the evals that the branch fixes.
	Targets []string `json:"targets,omitempty"`
	// Notes are sentences on fixes that were dropped or left out.
	Notes []string `json:"notes,omitempty"`
}
