package gate

import "math"

// stakeTargets starts the targets' proof, unless it has started.
func (g *Gate) stakeTargets() {
	if g.state.TargetRisk > 0 || len(g.targets) == 0 {
		return
	}
	g.state.TargetRisk = stake(&g.stakes.Target, g.settings.Risk)
	for _, e := range g.targets {
		g.weigh(e)
	}
}

// stakeGuards waits until the targets look green, so that a candidate that is
// not green seldom spends the guards' risk.
func (g *Gate) stakeGuards() {
	if g.state.GuardRisk > 0 || len(g.guards) == 0 || !all(g.targets, g.looksGreen) || !g.guardsScreened() {
		return
	}
	g.state.GuardRisk = stake(&g.stakes.Guards, g.settings.Risk)
	for _, e := range g.guards {
		g.weigh(e)
	}
	g.sizeMeanBets()
}

// ownBet is the planned bet on a side. A trial that the plan did not ask for
// gets none, which would put that side's total far ahead of the other's.
func (e *entry) ownBet(side Side) bet {
	if side != e.provingSide() {
		return bet{side: side}
	}
	return e.plan.bets[side]
}

func (e *entry) provingSide() Side {
	if e.Target {
		return New
	}
	return e.plan.side(&e.Own)
}

// proved reports that an eval's own proof is complete. It ends the gate when
// errors have sunk the proof, or when it has had patience trials for each nat.
func (g *Gate) proved(e *entry, patience float64) bool {
	const sunk, fewestErrors = 12, 12
	need := g.updateShort(e)
	if e.short <= 0 {
		return true
	}
	tired := float64(started(e.Proof[Old])+started(e.Proof[New])) >= patience*need
	switch {
	case e.excessErrors() >= fewestErrors && len(g.streak) == 0 && (tired || e.short-e.Own.hope > sunk):
		g.end(Undecided, Errors, e)
	case tired:
		g.end(Undecided, TooClose, e)
	}
	return false
}

// updateShort works out what an eval's own proof lacks, and returns all that it needs.
func (g *Gate) updateShort(e *entry) float64 {
	margin, risk := g.settings.GuardMargin(e.Critical), g.state.GuardRisk
	if e.Target {
		margin, risk = 1-g.settings.Green, g.state.TargetRisk
	}
	e.short = needed(risk) - evidence(margin, e.Own.purses(e.excessShare()))
	return needed(risk)
}

// proofWant wants trials until those in flight would finish the proof. The
// guard that is likeliest to have fallen goes first.
func (e *entry) proofWant() want {
	// Over these odds of harm, a guard's trials go to the side that would show it.
	const suspicious = 10
	switch {
	case cleared(e) || e.short <= e.Own.hope:
		return want{}
	case e.Target:
		return want{New, 1}
	case e.suspicion.odds > suspicious:
		return e.urgent
	}
	return want{e.provingSide(), e.urgent.priority + math.SmallestNonzeroFloat64}
}

// Staked reports that a proof has started.
func (g *Gate) Staked() bool { return g.state.TargetRisk > 0 || g.state.GuardRisk > 0 }
