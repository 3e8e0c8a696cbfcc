package gate

import "math"

// A marginPlan is the best pair of bets against "this guard fell by its margin".
type marginPlan struct {
	bets [2]bet
	// growth is the evidence that a trial is expected to add.
	growth float64
	// oneSided is set when a trial of the old prompt would tell next to nothing.
	oneSided bool
}

// planMargin bets against the rates on the null's boundary that are hardest to
// tell from the likely ones: those where a trial on either side tells as much.
// For a steady guard there are none, and the old prompt is left alone.
// The candidate's rate is taken as at most surest.
func planMargin(rates [2]float64, margin, surest float64) marginPlan {
	const edge = 1e-4
	old, candidate := min(max(rates[Old], 2*edge), 1-2*edge), min(max(rates[New], 2*edge), surest)
	// Bet on as if the guard held, even when it looks otherwise: rejecting is the screen's job.
	if excess := old - candidate - 0.7*margin; excess > 0 {
		old, candidate = old-excess/2, candidate+excess/2
	}
	low, high := max(old, margin+edge), min(candidate+margin, 1-edge)
	for range 14 {
		if p := (low + high) / 2; divergence(old, p) < divergence(candidate, p-margin) {
			low = p
		} else {
			high = p
		}
	}
	p := (low + high) / 2
	onOld, onNew := divergence(old, p), divergence(candidate, p-margin)
	return marginPlan{
		bets:     [2]bet{likelihoodRatio(Old, old, p), likelihoodRatio(New, candidate, p-margin)},
		growth:   max(onOld, onNew),
		oneSided: onOld < onNew/2,
	}
}

// divergence is Kullback and Leibler's, between two rates inside (0, 1).
func divergence(a, b float64) float64 {
	return a*math.Log(a/b) + (1-a)*math.Log((1-a)/(1-b))
}

// side keeps the totals of the two sides' bets level. What one is ahead by is
// charged at the worst rate that the null allows, and the cheaper charge wins.
func (m marginPlan) side(k *Book) Side {
	charge := func(ahead float64) float64 {
		return max(ahead*(1-m.bets[Old].pivot), -ahead*m.bets[New].pivot)
	}
	ahead := k.Sides[New].Bet - k.Sides[Old].Bet
	if !m.oneSided && charge(ahead-m.bets[Old].size) < charge(ahead+m.bets[New].size) {
		return Old
	}
	return New
}

// trialsLeft is how many trials on a side some more evidence is expected to take.
func (m marginPlan) trialsLeft(side Side, evidence float64) float64 {
	return evidence / m.growth * m.bets[1-side].size / (m.bets[Old].size + m.bets[New].size)
}
