package gate

import "math"

// The screen is Bayesian. It looks for harm at the least cost, and rejects a
// candidate on finding it. It never accepts one, so the promise does not rest
// on its priors.

var (
	// A guard is screened until one more trial is expected to move its odds of
	// harm by less than this.
	screenUntil = 0.1
	// historyWeight caps the trials that stored history counts as, since models drift.
	historyWeight = 20.0
)

// rejectAt is the odds of harm at which a candidate falls. It grows with the
// number of guards, each of which is a chance for a false alarm.
func rejectAt(guards int) float64 { return max(300, 50*float64(guards)) }

// A suspicion is what a guard's trials say about harm.
type suspicion struct {
	// odds is how much better "it fell" explains them than "it is unchanged".
	odds float64
	// worth is how far one more trial on each side is expected to move the odds.
	worth [2]float64
}

func suspect(seen [2]tally, margin float64) suspicion {
	oldLik, _ := seen[Old].likelihood()
	newLik, _ := seen[New].likelihood()
	// Half the margin is here so that a smaller drop rejects too, once it shows.
	drops := [...]struct{ size, weight float64 }{{margin / 2, 0.1}, {margin, 0.3}, {margin * 1.5, 0.3}, {max(margin*2, 0.6), 0.2}, {1, 0.1}}
	var same, sameMean, fell, fellPrior float64
	var fellMean [2]float64
	for i, p := range prior() {
		w := p * oldLik[i] * newLik[i]
		same += w
		sameMean += w * rateAt(i)
		if rateAt(i) < margin {
			continue
		}
		fellPrior += p
		for _, d := range drops {
			j := max(i-int(d.size*steps+0.5), 0)
			w := p * d.weight * oldLik[i] * newLik[j]
			fell += w
			fellMean[Old] += w * rateAt(i)
			fellMean[New] += w * rateAt(j)
		}
	}
	s := suspicion{odds: fell / fellPrior / same}
	for side := range s.worth {
		s.worth[side] = s.odds * math.Abs(fellMean[side]/fell-sameMean/same)
	}
	return s
}

// An erosion weighs "every guard lost a little" against "none did". Each side
// is modelled as losing some share of all its passes, and harm is a greater
// share on the candidate. Equal shares are no harm, so a suite that is flakier
// than the prior expects raises no alarm until the old prompt has done better.
//
// It holds a log-likelihood for each pair in leakPairs, and sums over guards.
type erosion [len(leakPairs)]float64

var leakPairs = [...]struct{ old, new, weight float64 }{
	{0, 0, 0.5}, {0.04, 0.04, 0.2}, {0.08, 0.08, 0.12}, {0.14, 0.14, 0.08}, {0.22, 0.22, 0.06}, {0.34, 0.34, 0.04},
	{0, 0.08, 0.3}, {0, 0.14, 0.2}, {0.04, 0.14, 0.2}, {0.08, 0.22, 0.12}, {0.14, 0.22, 0.08}, {0.22, 0.34, 0.1},
}

func erosionOf(seen [2]tally) (e erosion) {
	oldLik, _ := seen[Old].likelihood()
	newLik, _ := seen[New].likelihood()
	for k, leak := range leakPairs {
		var sum float64
		for i, p := range prior() {
			sum += p * oldLik[int(float64(i)*(1-leak.old)+0.5)] * newLik[int(float64(i)*(1-leak.new)+0.5)]
		}
		e[k] = math.Log(sum)
	}
	return e
}

// replace swaps one guard's term in the sum.
func (e *erosion) replace(was, now erosion) {
	for k := range e {
		e[k] += now[k] - was[k]
	}
}

func (e *erosion) odds() float64 {
	best := math.Inf(-1)
	for _, l := range e {
		best = max(best, l)
	}
	var same, fell float64
	for k, leak := range leakPairs {
		if w := leak.weight * math.Exp(e[k]-best); leak.old == leak.new {
			same += w
		} else {
			fell += w
		}
	}
	return fell / same
}
