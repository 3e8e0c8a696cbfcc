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

// usualFlakiness is the mean share of fails that a suite is expected to have.
const usualFlakiness = 0.09

// priorFor is the belief about a guard's rate before its own trials, in a suite
// whose guards fail this share of theirs. Some guards are steady, and the rest
// thin out towards low rates. It only steers trials and bets, so a suite that is
// unlike it costs more, at no more risk.
func priorFor(flakiness float64) *curve {
	// A guard that is not steady fails about this share of its trials.
	const unsteadyFails = 0.28
	unsteady := min(max(flakiness/unsteadyFails, 0.03), 0.9)
	var c curve
	for i := range steps - 1 {
		r := rateAt(i)
		c[i] = unsteady * (0.0055 + 0.08*r*r*r*r)
	}
	c[0] += unsteady * 0.015
	// Where nothing fails, a steady guard is likelier to be perfect.
	imperfect := min(8*flakiness, 0.32)
	c[steps] += (1 - unsteady) * (1 - imperfect)
	c[steps-1] += (1 - unsteady) * imperfect * 0.9
	c[steps-2] += (1 - unsteady) * imperfect * 0.1
	return &c
}

var usualPrior = sync.OnceValue(func() *curve { return priorFor(usualFlakiness) })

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

// likelihood returns the tally's likelihood at each rate, scaled so that the largest is 1.
func (t tally) likelihood() *curve {
	var c curve
	scale := math.Inf(-1)
	for i, l := range gridLogs() {
		c[i] = t.logLik(l)
		scale = max(scale, c[i])
	}
	for i := range c {
		// The floor keeps ratios of sums finite. It is far below any threshold.
		c[i] = math.Exp(max(c[i]-scale, -200))
	}
	return &c
}

// likelihoods remembers curves, since most guards have the same few tallies.
type likelihoods map[tally]*curve

func (l likelihoods) of(t tally) *curve {
	if l[t] == nil {
		l[t] = t.likelihood()
	}
	return l[t]
}

// likelyRates estimates a guard's rate on each side. Each leans on the other,
// since most edits leave most guards as they were.
func (l likelihoods) likelyRates(prior *curve, seen [2]tally) (rates [2]float64) {
	lik := l.of(seen[Old].plus(seen[New]))
	var mass, mean float64
	for i, p := range prior {
		mass += p * lik[i]
		mean += p * lik[i] * rateAt(i)
	}
	const lean = 60 // trials
	for side, t := range seen {
		rates[side] = t.after(lean, mean/mass).rate()
	}
	return rates
}
