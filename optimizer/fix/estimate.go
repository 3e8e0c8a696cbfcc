package fix

import (
	"cmp"
	"math"
	"slices"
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
	// Uncounted reports that Tokens leaves out a suite's own, which are not seen. A guess includes them.
	Uncounted bool `json:"uncounted,omitempty"`
}

// EstimateCost reckons the cost of a fix from stored trials, and makes none.
func EstimateCost(o Options, base prompts.Version, target suite.Eval) (Estimate, error) {
	s, err := open(o, base, target)
	if err != nil {
		return Estimate{}, err
	}
	return s.estimate(), nil
}

// estimate takes the cost of one trial from history, and from the baseline's.
func (s *search) estimate() Estimate {
	// A search takes about this many attempts, each with this many trials of the target.
	const attempts, perAttempt = 4, 9
	// A runner that takes one trial of each eval at a time is started about this often.
	const batches = 60
	trials, all := float64(attempts*perAttempt), s.baseline.Fresh
	plan := s.engine.Plan()
	for _, e := range plan.Evals {
		past := s.engine.Memory().History[e.ID]
		all.Add(past)
		trials += gate.LikelyTrials(s.options.Gate, gate.Eval{Target: plan.IsTarget(e), Critical: e.Critical, History: past.Counts})
	}
	est := Estimate{Limit: s.engine.Budget().Trials, Measured: all.N() > 0}
	est.Trials = min(int(math.Round(trials)), est.Limit)
	promptTokens := len(s.base.Text()) / 4
	if !est.Measured {
		// Two calls, each with the prompt, some tools and a short conversation.
		est.Tokens = est.Trials * 2 * (promptTokens + 300)
		return est
	}
	est.Uncounted = slices.ContainsFunc(s.options.Suites, func(each suite.Suite) bool { return each.Uncounted })
	scale := float64(est.Trials) / float64(all.N())
	est.Tokens = int(scale*float64(all.Usage.Tokens())) + attempts*(promptTokens+rewriterTokens)
	est.Dollars = all.Usage.Dollars * float64(est.Tokens) / float64(max(all.Usage.Tokens(), 1))
	slots, start := s.options.pace()
	// Each attempt also waits for the rewriter, and for its first trials.
	rounds := float64(est.Trials)/float64(slots) + 2*attempts
	est.Time = time.Duration(rounds*float64(all.Duration)/float64(all.N())) + batches*start/time.Duration(slots)
	return est
}

// pace returns how many trials can run at once, and how long a batch takes to start.
func (o Options) pace() (slots int, start time.Duration) {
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
