package gate

import "math"

const (
	// A target passes its screen once a good rate explains its trials this much
	// better (in nats) than a poor one, and fails it at targetDrop.
	targetGo   = 3.1
	targetDrop = -4.2
	// A proof is given up once the green rate explains all the target's trials
	// this much better than the rate halfway from there to 1.
	targetFutile = -3.2
)

// targetScreen is the log-likelihood ratio of a rate well over green against
// one well under it.
func targetScreen(t tally, green float64) float64 {
	return t.logLik(logsOf(green+0.7*(1-green))) - t.logLik(logsOf(0.75*green))
}

func targetIsFutile(t tally, green float64) bool {
	return t.logLik(logsOf((1+green)/2))-t.logLik(logsOf(green)) <= targetFutile
}

// targetBets are rates above green, as shares of the way from there to 1, and
// the belief in each.
var targetBets = [...]struct{ share, weight float64 }{{0.3, 0.1}, {0.5, 0.2}, {0.7, 0.2}, {0.85, 0.2}, {1, 0.3}}

// targetEvidence is the log of an e-value against "the rate is at most green",
// from the trials in proof. Each bet is a likelihood ratio for a rate above
// green, and so a supermartingale at any rate up to green. Trials from before
// the proof only weigh the bets.
func targetEvidence(proof, before tally, green float64) float64 {
	null, best := proof.logLik(logsOf(green)), before.logLik(logsOf(before.rate()))
	var sum, weights float64
	for _, b := range targetBets {
		logs := logsOf(green + b.share*(1-green))
		w := b.weight * math.Exp(max(before.logLik(logs)-best, -200))
		weights += w
		sum += w * math.Exp(proof.logLik(logs)-null)
	}
	return math.Log(sum / weights)
}

// Redness says whether a target fails on the old prompt, and whether its counts
// settle that. They do after a bounded number of trials.
func Redness(c Counts, green float64) (red, settled bool) {
	const sure, fewest, most = 3.0, 4, 60
	t := tallyOf(c)
	switch {
	case c.N() < fewest:
		return false, false
	case t.logLik(logsOf(0.5*green))-t.logLik(logsOf(green)) >= sure:
		return true, true
	case targetEvidence(t, tally{}, green) >= sure:
		return false, true
	}
	return c.Rate() < green, float64(c.N()) >= most*max(1, 0.2/(1-green))
}
