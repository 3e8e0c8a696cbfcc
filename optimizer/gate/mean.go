package gate

import (
	"math"
	"slices"
)

// The mean test gives an e-value against "the guards' rates fell by d in all".
//
// Every trial in the proof carries a bet, sized before it starts. On the
// candidate, with outcome x, guess m and true rate q, a bet of t multiplies the
// wealth by (1 + t(x-m))·exp(t(m-q)), whose mean is at most 1 as 1+y ≤ exp(y).
// On the old prompt the signs are the other way round. So the log of the wealth
// is a known sum, less T·q and plus U·p for each guard, where T and U total its
// bets on each side. That is linear in the rates, and for any λ ≥ 0 its least
// value over the null is at least the known sum plus
//
//	λ·d − Σ max(0, T−λ) − Σ max(0, λ−U).
//
// The bets aim at one level for all totals. A guard that was never run on the
// old prompt has U = 0, and is thereby taken to have had a rate of 1.

var (
	// firstLevel is the level to aim at, in units of the evidence needed over d.
	firstLevel = 3.5
	// boldness scales the bets: larger ones reach the level in fewer trials,
	// and lose more to variance.
	boldness = 0.6
	// A further trial for the mean alone must promise this much evidence, in
	// units of the mean's margin. Otherwise raising the level is the better buy.
	meanWorth = 0.15
)

// A Purse totals some bets, and the known part of their payoff.
type Purse struct {
	Bet  float64 `json:"bet,omitempty"`
	Gain float64 `json:"gain,omitempty"`
}

func (p *Purse) add(q Purse, share float64) {
	p.Bet += share * q.Bet
	p.Gain += share * q.Gain
}

// A bet is one trial's part in the mean test.
type bet struct {
	side        Side
	size, guess float64
}

// newBet sizes a bet inversely to the trial's spread, within room, and so that
// no outcome loses all.
func newBet(side Side, rate, scale, room float64) bet {
	b := bet{side: side, guess: min(max(rate, 0.02), 0.98)}
	exposure := b.guess
	if side == Old {
		exposure = 1 - b.guess
	}
	b.size = max(min(room, scale/spread(b.guess), 0.8/exposure), 0)
	return b
}

func spread(rate float64) float64 { return math.Sqrt(rate * (1 - rate)) }

// payoff is the known part of the bet's log payoff when the outcome is x.
func (b bet) payoff(x float64) Purse {
	t := b.size
	if b.side == Old {
		t = -t
	}
	return Purse{b.size, math.Log1p(t*(x-b.guess)) + t*b.guess}
}

// worst is what is booked until the outcome is known, and for good if it is lost.
func (b bet) worst() Purse {
	if b.side == Old {
		return b.payoff(1)
	}
	return b.payoff(0)
}

func (b bet) expected() float64 {
	return b.guess*b.payoff(1).Gain + (1-b.guess)*b.payoff(0).Gain
}

// worth is the evidence that the bet is expected to add while its total is
// under the level.
func (b bet) worth() float64 {
	if b.side == Old {
		return b.expected() + b.size
	}
	return b.expected()
}

// meanEvidence is the log of the e-value, from each guard's purse on each side.
func meanEvidence(purses [][2]Purse, d float64) float64 {
	totals := make([]float64, 0, 2*len(purses))
	for _, p := range purses {
		totals = append(totals, p[Old].Bet, p[New].Bet)
	}
	// The bound is concave in λ. Its slope starts at d plus the number of
	// guards, and falls by one at each total.
	slices.Sort(totals)
	level := totals[min(len(purses)+int(d), len(totals)-1)]
	sum := level * d
	for _, p := range purses {
		sum += p[Old].Gain + p[New].Gain - max(0, p[New].Bet-level) - max(0, level-p[Old].Bet)
	}
	return sum
}
