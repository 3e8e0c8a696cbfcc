package nightly

import (
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
)

// A purse holds all of a night's runs, over all its starts, to one budget.
type purse struct {
	// limit has Trials and Attempts set.
	limit optimizer.Budget
	cost  optimizer.Cost
	// since is when the night would have started, had it never been stopped.
	since time.Time
}

func (p *purse) pay(c optimizer.Cost) {
	p.cost.Trials += c.Trials
	p.cost.Errors += c.Errors
	p.cost.Attempts += c.Attempts
	p.cost.Usage.Add(c.Usage)
}

func (p *purse) spent() review.Cost {
	return review.Cost{Cost: p.cost, Seconds: time.Since(p.since).Seconds()}
}

// share returns a share of what is left as the budget of one run, or else names
// the limit that has no room for one. A run starts its first trial without
// knowing the price, so room means the night's mean price twice over.
// Attempts are not shared, and may be used up.
func (p *purse) share(share float64) (b optimizer.Budget, short string) {
	used, trials := p.cost.Usage, max(p.cost.Trials, 1)
	b.Attempts = p.limit.Attempts - p.cost.Attempts
	if b.Trials = int(share * float64(p.limit.Trials-p.cost.Trials)); b.Trials < 1 {
		return b, "trials"
	}
	if p.limit.Tokens > 0 {
		if b.Tokens = int(share * float64(p.limit.Tokens-used.Tokens())); b.Tokens <= 2*used.Tokens()/trials {
			return b, "tokens"
		}
	}
	if p.limit.Dollars > 0 {
		if b.Dollars = share * (p.limit.Dollars - used.Dollars); b.Dollars <= 2*used.Dollars/float64(trials) {
			return b, "dollars"
		}
	}
	if p.limit.Time > 0 {
		if b.Time = time.Duration(share * float64(p.limit.Time-time.Since(p.since))).Round(time.Millisecond); b.Time <= 0 {
			return b, "time"
		}
	}
	return b, ""
}
