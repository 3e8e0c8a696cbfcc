package gate

import "math"

// A marginTest gives e-values against "this guard's rate fell by the margin or
// more", from trials of both prompts.
//
// The null is cut into bands by the old prompt's rate. Each band has its own
// mixture of bets that the guard is unchanged, and its e-value is that
// mixture's likelihood over the greatest likelihood in the band. The test takes
// the least of them. Whichever band holds the truth, the result is at most a
// likelihood ratio against the truth, which is a martingale however sides are
// chosen and whenever trials stop.
//
// One mixture for all bands would be valid too, but would pay for learning the
// guard's rate. A band's own can lean on the rates that it is confused with.
type marginTest struct {
	margin float64
	bands  []band
}

type band struct {
	low, high float64 // the old prompt's rate
	// edges holds the logs of both prompts' rates on the null's boundary, at low and at high.
	edges [2][2]logOdds
	bets  curve
}

var (
	bandWidth = 0.025
	// focus is how sharply a band's bets gather on the rates nearest to it.
	focus = 8.0
	// changedShare of each mixture bets on two unrelated rates, so that a guard
	// that moved, but by less than the margin, is cleared in the end too.
	changedShare = 0.005
)

func newMarginTest(margin float64) *marginTest {
	n := int(math.Ceil((1 - margin) / bandWidth))
	t := &marginTest{margin: margin, bands: make([]band, n)}
	for i := range t.bands {
		b := &t.bands[i]
		b.low, b.high = margin+(1-margin)*float64(i)/float64(n), margin+(1-margin)*float64(i+1)/float64(n)
		b.edges = [2][2]logOdds{t.boundary(b.low), t.boundary(b.high)}
	}
	// Share each rate's prior among the bands, by how well they mimic it.
	sharpness := focus * 0.09 / (margin * margin)
	for r, p := range prior() {
		one := tally{}.after(1, rateAt(r))
		fits, best := make([]float64, n), math.Inf(-1)
		for i, b := range t.bands {
			fits[i] = logLikAt([2]tally{one, one}, t.boundary((b.low+b.high)/2))
			best = max(best, fits[i])
		}
		var sum float64
		for i := range fits {
			fits[i] = math.Exp(sharpness*(fits[i]-best)) + 0.01
			sum += fits[i]
		}
		for i := range t.bands {
			t.bands[i].bets[r] = p * fits[i] / sum
		}
	}
	return t
}

func (t *marginTest) boundary(old float64) [2]logOdds {
	return [2]logOdds{logsOf(old), logsOf(old - t.margin)}
}

func logLikAt(seen [2]tally, logs [2]logOdds) float64 {
	return seen[Old].logLik(logs[Old]) + seen[New].logLik(logs[New])
}

// A marginProof is one guard's test. Its bets are weighed once, by the trials
// from before the proof.
type marginProof struct {
	*marginTest
	before tally
	// totals holds the log of each band's total bet.
	totals []float64
}

func (t *marginTest) proof(before tally) *marginProof {
	p := &marginProof{t, before, make([]float64, len(t.bands))}
	lik, scale := before.likelihood()
	for i := range t.bands {
		p.totals[i] = math.Log(dot(&t.bands[i].bets, &lik)) + scale
	}
	return p
}

// evidence is the log of the e-value.
func (p *marginProof) evidence(proof [2]tally) float64 {
	lik, scale := p.before.plus(proof[Old]).plus(proof[New]).likelihood()
	changed := math.Log(changedShare) + logBeta(proof[Old]) + logBeta(proof[New])
	peak := p.peak(proof)
	least := math.Inf(1)
	for i := range p.bands {
		b := &p.bands[i]
		null := p.likeliest(b, proof, peak)
		if changed-null >= least {
			continue
		}
		same := math.Log((1-changedShare)*dot(&b.bets, &lik)) + scale - p.totals[i]
		if same-null < least {
			least = min(least, max(same, changed)+math.Log1p(math.Exp(-math.Abs(same-changed)))-null)
		}
	}
	return least
}

// logBeta is the log-likelihood of a tally, averaged over all rates.
func logBeta(t tally) float64 {
	a, _ := math.Lgamma(t.pass + 1)
	b, _ := math.Lgamma(t.fail + 1)
	c, _ := math.Lgamma(t.n() + 2)
	return a + b - c
}

// peak finds the old prompt's likeliest rate along the null's boundary, where
// the log-likelihood is concave, by bisection on its slope.
func (t *marginTest) peak(seen [2]tally) float64 {
	low, high := t.margin, 1.0
	for range 32 {
		p := (low + high) / 2
		q := p - t.margin
		if seen[Old].pass/p+seen[New].pass/q > seen[Old].fail/(1-p)+seen[New].fail/(1-q) {
			low = p
		} else {
			high = p
		}
	}
	return (low + high) / 2
}

// likeliest is the greatest log-likelihood in a band. It lies at the observed
// rates, moved into the band, if those are in the null; else on the boundary.
func (t *marginTest) likeliest(b *band, seen [2]tally, peak float64) float64 {
	old := min(max(seen[Old].rate(), b.low), b.high)
	switch {
	case seen[New].rate() <= old-t.margin:
		return logLikAt(seen, [2]logOdds{logsOf(old), logsOf(seen[New].rate())})
	case peak <= b.low:
		return logLikAt(seen, b.edges[0])
	case peak >= b.high:
		return logLikAt(seen, b.edges[1])
	}
	return logLikAt(seen, t.boundary(peak))
}

// leastEvidence is the least evidence over every way in which some lost trials
// could have ended. Slow trials are the likeliest to be lost and to fail, so
// leaving them out would flatter the candidate.
func (p *marginProof) leastEvidence(proof [2]tally, lost [2]int) float64 {
	least := math.Inf(1)
	for i := range lost[Old] + 1 {
		for j := range lost[New] + 1 {
			least = min(least, p.evidence([2]tally{
				proof[Old].plus(tally{float64(i), float64(lost[Old] - i)}),
				proof[New].plus(tally{float64(j), float64(lost[New] - j)}),
			}))
		}
	}
	return least
}

// betterSide is the side on which a few more trials should add more evidence.
func (p *marginProof) betterSide(proof [2]tally, rates [2]float64) Side {
	ahead := lookAhead + (proof[Old].n()+proof[New].n())/8
	if p.evidence([2]tally{proof[Old].after(ahead, rates[Old]), proof[New]}) >
		p.evidence([2]tally{proof[Old], proof[New].after(ahead, rates[New])}) {
		return Old
	}
	return New
}

var lookAhead = 5.0
