package optimizer

import (
	"fmt"
	"strconv"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

// A Budget holds the hard limits of one run. Zero means no limit, except that
// Trials then is the larger of 3,000 and 250 for each eval.
type Budget struct {
	Attempts int
	Trials   int
	Tokens   int
	Dollars  float64
	Time     time.Duration
}

// TrialLimit is the budget of trials, with its default filled in.
func (o *Optimizer) TrialLimit() int {
	if o.Budget.Trials > 0 {
		return o.Budget.Trials
	}
	return max(3000, 250*len(o.Evals))
}

// A budgetError names the budget that ran out.
type budgetError struct{ name, limit string }

func (e *budgetError) Error() string {
	return fmt.Sprintf("The budget is too small: budget.%s (%s) ran out.", e.name, e.limit)
}

// spending holds a run to its budget. What a trial or an attempt will cost is
// known only afterwards, so each is allowed for at the cost of the dearest yet.
type spending struct {
	limit                        Budget
	cost                         *Cost
	dearestTrial, dearestAttempt llm.Usage
	// priced holds the evals that have had a trial. unpriced counts the trials
	// in flight of the others.
	priced   map[string]bool
	unpriced int
}

// price notes that a trial of an eval starts, and returns the way to pay for it.
func (s *spending) price(eval string) func(suite.Result) {
	unknown := !s.priced[eval]
	if unknown {
		s.unpriced++
	}
	return func(r suite.Result) {
		if unknown {
			s.unpriced--
		}
		s.cost.Usage.Add(r.Usage)
		s.cost.Usage.Add(r.Overhead)
		s.dearestTrial = dearer(s.dearestTrial, r.Usage)
		if counts(r).N() > 0 {
			s.priced[eval] = true
		}
	}
}

// mayRisk reports that a trial of an eval may start. One eval can cost many
// times another, so those of unknown price go one at a time, unless there is
// room for them all to be dear.
func (s *spending) mayRisk(eval string, flying int) bool {
	const dear = 50 // times the dearest so far
	if s.limit.Tokens == 0 && s.limit.Dollars == 0 || s.priced[eval] || s.unpriced == 0 {
		return true
	}
	return len(s.priced) > 0 && s.cannotPay(flying+dear*(s.unpriced+1), llm.Usage{}) == nil
}

func (s *spending) payForAttempt(u llm.Usage) {
	s.cost.Attempts++
	s.cost.Usage.Add(u)
	s.dearestAttempt = dearer(s.dearestAttempt, u)
}

func dearer(a, b llm.Usage) llm.Usage {
	return llm.Usage{Input: max(a.Tokens(), b.Tokens()), Dollars: max(a.Dollars, b.Dollars)}
}

// shortOf returns the budget that has no room for one more trial beside those
// in flight, if there is one.
func (s *spending) shortOf(flying int) *budgetError {
	if s.cost.Trials >= s.limit.Trials {
		return &budgetError{"trials", strconv.Itoa(s.limit.Trials)}
	}
	return s.cannotPay(flying+1, llm.Usage{})
}

// shortOfAttempt is shortOf for a call of the rewriter, whose request has at
// least this many tokens. A call is of no use without a trial after it.
func (s *spending) shortOfAttempt(flying, tokens int) *budgetError {
	if short := s.shortOf(0); short != nil {
		return short
	}
	return s.cannotPay(flying+1, dearer(s.dearestAttempt, llm.Usage{Input: tokens, Dollars: s.dearestTrial.Dollars}))
}

func (s *spending) cannotPay(trials int, besides llm.Usage) *budgetError {
	spent := s.cost.Usage
	if s.limit.Tokens > 0 && spent.Tokens()+trials*s.dearestTrial.Tokens()+besides.Tokens() > s.limit.Tokens {
		return &budgetError{"tokens", strconv.Itoa(s.limit.Tokens)}
	}
	if s.limit.Dollars > 0 && spent.Dollars+float64(trials)*s.dearestTrial.Dollars+besides.Dollars > s.limit.Dollars {
		return &budgetError{"dollars", fmt.Sprintf("$%g", s.limit.Dollars)}
	}
	return nil
}
