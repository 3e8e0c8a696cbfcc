package optimizer

import (
	"cmp"
	"math"
	"time"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// An Estimate is what a fix is likely to cost if it finds an edit.
type Estimate struct {
	Trials  int           `json:"trials"`
	Tokens  int           `json:"tokens"`
	Dollars float64       `json:"dollars,omitempty"`
	Time    time.Duration `json:"time"`
	// Measured is false when there was no trial to go by. Tokens is then
	// a guess from the prompt's length, and Dollars and Time are not known.
	Measured bool `json:"measured"`
	// Limit is the budget of trials.
	Limit int `json:"limit"`
}

// Estimate reckons the cost of a fix from stored trials, and makes none.
func (o *Optimizer) Estimate(base prompts.Version, target suite.Eval) (Estimate, error) {
	memory, err := o.Journal.Recall(base.ID, target.ID, o.Evals)
	if err != nil {
		return Estimate{}, err
	}
	return o.estimate(base, target, memory.History, Past{}), nil
}

// estimate takes the cost of one trial from history, and from the fresh ones.
func (o *Optimizer) estimate(base prompts.Version, target suite.Eval, history map[string]Past, fresh Past) Estimate {
	// A search takes about this many attempts, each with this many trials of the target.
	const attempts, perAttempt = 4, 9
	// A runner that takes one trial of each eval at a time is started about this often.
	const batches = 60
	trials, all := float64(attempts*perAttempt), fresh
	for _, e := range lineUp(o.Evals, target.ID) {
		past := history[e.ID]
		all.Counts = all.Plus(past.Counts)
		all.Usage.Add(past.Usage)
		all.Duration += past.Duration
		trials += gate.LikelyTrials(o.Gate, gate.Eval{Target: isTarget(e, target.ID), Critical: e.Critical, History: past.Counts})
	}
	est := Estimate{Limit: o.TrialLimit(), Measured: all.N() > 0}
	est.Trials = min(int(math.Round(trials)), est.Limit)
	promptTokens := len(base.Text()) / 4
	if !est.Measured {
		// Two calls, each with the prompt, some tools and a short conversation.
		est.Tokens = est.Trials * 2 * (promptTokens + 300)
		return est
	}
	scale := float64(est.Trials) / float64(all.N())
	est.Tokens = int(scale*float64(all.Usage.Tokens())) + attempts*(promptTokens+rewriterTokens)
	est.Dollars = all.Usage.Dollars * float64(est.Tokens) / float64(max(all.Usage.Tokens(), 1))
	slots, start := o.pace()
	// Each attempt also waits for the rewriter, and for its first trials.
	rounds := float64(est.Trials)/float64(slots) + 2*attempts
	est.Time = time.Duration(rounds*float64(all.Duration)/float64(all.N())) + batches*start/time.Duration(slots)
	return est
}

// pace returns how many trials can run at once, and how long a batch takes to start.
func (o *Optimizer) pace() (slots int, start time.Duration) {
	slots = max(o.Concurrency, 1)
	for _, s := range o.Suites {
		if s.Parallel > 0 {
			slots = min(slots, s.Parallel)
		}
		if s.Startup != nil {
			own, _ := s.Startup()
			start = max(start, cmp.Or(own, time.Second)) // a guess, until it has been started
		}
	}
	return slots, start
}

// rewriterTokens is about what a call of the rewriter takes besides the prompt.
const rewriterTokens = 1200
