// Package check is the strategy for a change that a person made: one candidate,
// with every eval as a guard.
package check

import (
	"context"
	"errors"
	"slices"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A Change is the two sides of a check.
type Change struct {
	Before, After prompts.Version
	// Each of Evals, which run as they do after the change, is held to the rate
	// of the one at the same index in OldEvals.
	OldEvals, Evals []suite.Eval
	// Doubt and Reads are as in [optimizer.Plan].
	Doubt func(gate.Report) error
	Reads optimizer.ReadsFunc
}

// Run puts a change through the gate. The report names all that fell, and all that improved.
func Run(ctx context.Context, o optimizer.Options, c Change) (optimizer.Outcome, error) {
	engine, err := optimizer.Open(o, optimizer.Plan{
		Kind: optimizer.KindCheck, Base: c.Before, Given: []prompts.Version{c.After},
		Evals: c.Evals, OldEvals: c.OldEvals, Doubt: c.Doubt, Reads: c.Reads,
		// Each change has a ledger of its own: checking one spends none of another's risk.
		Ledger: "check " + c.After.ID + " " + optimizer.Setup(gate.Settings{}, c.Evals),
		Setup:  optimizer.Setup(o.Gate, slices.Concat(c.OldEvals, c.Evals)),
	})
	if err != nil {
		return optimizer.Outcome{}, err
	}
	return engine.Run(ctx, func(ctx context.Context) (optimizer.Conclusion, error) { return decide(ctx, engine, c.After) })
}

func decide(ctx context.Context, engine *optimizer.Engine, changed prompts.Version) (optimizer.Conclusion, error) {
	var test *optimizer.Test
	if engine.Unfinished() != nil {
		test = engine.Resume()
	} else {
		test = engine.NewTest(optimizer.Candidate{Version: changed})
	}
	test.NameAllThatFall()
	a, err := engine.Decide(ctx, test)
	if _, spent := errors.AsType[*optimizer.BudgetError](err); spent && a.Report.Verdict == gate.Rejected {
		err = nil
	}
	c := optimizer.Conclusion{Best: &a}
	switch {
	case err != nil:
		return c, err
	case a.Report.Cause == gate.Untested:
		c.Ending, c.Why = optimizer.Unsettled, "The change is "+a.Reason+". Add an eval that sends it; `promptopt coverage` lists all such text."
		return c, nil
	case a.Report.Verdict == gate.Undecided:
		c.Ending, c.Why = optimizer.Unsettled, "The change could be neither cleared nor rejected: "+a.Reason+"."
		return c, nil
	case a.Report.Verdict == gate.Accepted:
		c.Ending = optimizer.Held
	default:
		c.Ending = optimizer.Regressed
	}
	if test.Unbuildable == nil {
		a = engine.FindImprovements(ctx, a)
	}
	return c, nil
}
