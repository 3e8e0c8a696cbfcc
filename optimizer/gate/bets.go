package gate

import (
	"math"
	"slices"
)

// Every proof is a book of bets against a null of one form: "over these evals,
// the old prompt's rates p exceed the candidate's rates q by d or more in all".
//
// Each trial carries a bet that is fixed before it starts. On the candidate,
// with outcome x, a bet of size t and pivot m multiplies the wealth by
//
//	(1 + t(x−m)) · exp(t(m−q)),
//
// whose mean is at most 1, since 1+y ≤ exp(y). On the old prompt t is negated
// and p stands for q. So the wealth at the true rates is a supermartingale in
// the order that trials start, however sides and bets are chosen, and by Ville's
// inequality it ever reaches 1/risk with a chance of at most risk.
//
// Its logarithm is a known sum, less T·q and plus U·p for each eval, where T and
// U total the bets on each side. That is linear in the rates, so for any λ ≥ 0
// it is, anywhere in the null, at least the known sum plus
//
//	λ·d − Σ max(0, T−λ) − Σ max(0, λ−U).
//
// This is the evidence. An eval that was never run on the old prompt has U = 0,
// and is thereby taken to have had a rate of 1.
//
// A bet is booked as lost when its trial starts, and put right when it ends. The
// evidence is therefore never more than it would be with every started trial
// counted: slow failures cannot be outrun, and a crash cannot hide them.

// A bet is one trial's part in a proof. Its size is small enough that no
// outcome loses all.
type bet struct {
	side        Side
	size, pivot float64
}

// Totals sum some bets, and the known part of their payoff.
type Totals struct {
	Bet  float64 `json:"bet,omitempty"`
	Gain float64 `json:"gain,omitempty"`
}

func (p *Totals) add(q Totals, share float64) {
	p.Bet += share * q.Bet
	p.Gain += share * q.Gain
}

// payoff is the known part of the bet's log payoff when the outcome is x.
func (b bet) payoff(x float64) Totals {
	t := b.size
	if b.side == Old {
		t = -t
	}
	return Totals{b.size, math.Log1p(t*(x-b.pivot)) + t*b.pivot}
}

func (b bet) lost() Totals {
	if b.side == Old {
		return b.payoff(1)
	}
	return b.payoff(0)
}

// expected is the mean of the payoff at some rate.
func (b bet) expected(rate float64) float64 {
	return rate*b.payoff(1).Gain + (1-rate)*b.payoff(0).Gain
}

// A Book holds one eval's bets in one proof.
type Book struct {
	// Sides is indexed by Side.
	Sides [2]Totals `json:"sides,omitzero"`
	// Voided holds, as lost, the candidate's bets on trials that ended in errors.
	Voided Totals `json:"voided,omitzero"`
	// pendingGain is what the bets in flight may add, for planning alone.
	pendingGain float64
}

// A wager is a bet that has been placed.
type wager struct {
	bet
	pendingGain float64
}

// place books a bet, expecting its trial to pass at the given rate.
func (k *Book) place(b bet, rate float64) wager {
	w := wager{b, b.expected(rate) - b.lost().Gain}
	k.Sides[b.side].add(b.lost(), 1)
	k.pendingGain += w.pendingGain
	return w
}

// settle replaces a bet's booked loss with what its trial gave.
func (k *Book) settle(w wager, outcome Counts) {
	k.pendingGain -= w.pendingGain
	k.Sides[w.side].add(w.lost(), -1)
	switch {
	case outcome.N() > 0:
		k.Sides[w.side].add(w.payoff(float64(outcome.Pass)), 1)
	case outcome.void() > 0 && w.side == New:
		k.Voided.add(w.lost(), 1)
	}
}

// totals returns the bets on each side, with a share of the voided ones lost.
func (k *Book) totals(share float64) [2]Totals {
	p := k.Sides
	p[New].add(k.Voided, share)
	return p
}

// evidence is the log of an e-value against a total drop of d, which is less
// than the number of evals.
func evidence(d float64, evals ...[2]Totals) float64 {
	// The bound is concave in λ. Its slope starts at d plus the number of evals,
	// and falls by one at each total.
	level := max(evals[0][Old].Bet, evals[0][New].Bet)
	if len(evals) > 1 {
		bets := make([]float64, 0, 2*len(evals))
		for _, p := range evals {
			bets = append(bets, p[Old].Bet, p[New].Bet)
		}
		slices.Sort(bets)
		level = bets[len(evals)+int(d)]
	}
	sum := level * d
	for _, p := range evals {
		sum += p[Old].Gain + p[New].Gain - max(0, p[New].Bet-level) - max(0, level-p[Old].Bet)
	}
	return sum
}

// needed is the evidence that refutes a null at this risk.
func needed(risk float64) float64 { return -math.Log(risk) }

// likelihoodRatio is the bet that pays the likelihood ratio of rate against
// null. It grows fastest when rate is the truth.
func likelihoodRatio(side Side, rate, null float64) bet {
	return bet{side, math.Abs(rate-null) / (null * (1 - null)), null}
}
