package gate

import (
	"math"
	"sync"
)

// The gate reasons about rates on a grid, from 0 to 1 in this many steps. The
// grid holds beliefs and bets alone: what is certified holds for every rate.
const steps = 50

// A curve has a value for each rate on the grid.
type curve [steps + 1]float64

func rateAt(i int) float64 { return float64(i) / steps }

// prior is the belief about a guard's rate before any trial: most guards are
// steady, and the rest thin out towards low rates. It steers trials and bets,
// so a suite that is unlike it costs more, at no more risk.
var prior = sync.OnceValue(func() *curve {
	var c curve
	for i := range c {
		c[i] = 0.002 + 0.024*math.Pow(rateAt(i), 4)
	}
	c[steps] += 0.44
	c[steps-1] += 0.18
	c[steps-2] += 0.03
	c[0] += 0.005
	return &c
})

// A tally is a number of passes and fails. It is fractional where the gate
// looks ahead to what trials are expected to give.
type tally struct{ pass, fail float64 }

func tallyOf(c Counts) tally { return tally{float64(c.Pass), float64(c.Fail)} }

func (t tally) n() float64 { return t.pass + t.fail }

func (t tally) rate() float64 {
	if t.n() == 0 {
		return 0
	}
	return t.pass / t.n()
}

func (t tally) plus(u tally) tally { return tally{t.pass + u.pass, t.fail + u.fail} }

// after adds n trials that pass at the given rate.
func (t tally) after(n, rate float64) tally { return t.plus(tally{n * rate, n * (1 - rate)}) }

// logOdds holds the logarithms of a rate and of its complement.
type logOdds struct{ pass, fail float64 }

func logsOf(rate float64) logOdds {
	// A finite floor keeps 0 × log 0 at zero.
	const never = -1e9
	return logOdds{max(math.Log(max(rate, 0)), never), max(math.Log(max(1-rate, 0)), never)}
}

// logLik is the log-likelihood of one sequence of trials with this tally.
func (t tally) logLik(l logOdds) float64 { return t.pass*l.pass + t.fail*l.fail }

var gridLogs = sync.OnceValue(func() *[steps + 1]logOdds {
	var logs [steps + 1]logOdds
	for i := range logs {
		logs[i] = logsOf(rateAt(i))
	}
	return &logs
})

// likelihood returns the tally's likelihood at each rate, divided by exp(scale)
// so that its largest value is 1.
func (t tally) likelihood() (c curve, scale float64) {
	scale = math.Inf(-1)
	for i, l := range gridLogs() {
		c[i] = t.logLik(l)
		scale = max(scale, c[i])
	}
	for i := range c {
		// The floor keeps ratios of sums finite. It is far below any threshold.
		c[i] = math.Exp(max(c[i]-scale, -200))
	}
	return c, scale
}

func dot(a, b *curve) float64 {
	var sum float64
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// likelyRates estimates a guard's rate on each side. Each leans on the other,
// since most edits leave most guards as they were.
func likelyRates(seen [2]tally) (rates [2]float64) {
	lik, _ := seen[Old].plus(seen[New]).likelihood()
	var mass, mean float64
	for i, p := range prior() {
		mass += p * lik[i]
		mean += p * lik[i] * rateAt(i)
	}
	const lean = 12 // trials
	for side, t := range seen {
		rates[side] = t.after(lean, mean/mass).rate()
	}
	return rates
}
