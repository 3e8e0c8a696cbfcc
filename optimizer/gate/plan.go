package gate

import (
	"cmp"
	"math"
	"slices"
)

// A want is a wish for one more trial of an eval. One with no priority is none.
type want struct {
	side     Side
	priority float64
}

// A need is one reason to want trials.
type need func(*entry) want

// Fill offers the trials that the gate wants now, the most useful first, until
// full reports that there is no room. Each that take accepts must be recorded
// when it ends.
func (g *Gate) Fill(full func() bool, take func(Trial) bool) {
	for g.ended == nil && !full() && g.offer(take) {
	}
}

// offer reports whether some trial was taken.
func (g *Gate) offer(take func(Trial) bool) bool {
	try := func(entries []*entry, n need) bool { return g.try(entries, n, take) }
	if try(g.targets, g.control) || try(g.guards, g.control) {
		return true
	}
	if !g.TargetsScreened() {
		return try(g.targets, g.screenTarget) || try(g.targets, spareTarget)
	}
	if g.state.GuardRisk == 0 && (try(g.guards, screenGuard) || try(g.guards, g.screenErosion(1))) {
		return true
	}
	if g.ScreenOnly || slices.ContainsFunc(g.guards, func(e *entry) bool { return e.Status == Fell }) {
		return try(g.guards, screenGuard)
	}
	g.stakeTargets()
	if try(g.targets, g.proveTarget) {
		return true
	}
	g.stakeGuards()
	if g.state.GuardRisk == 0 {
		return try(g.guards, spareGuard)
	}
	return try(g.guards, g.screenErosion(20)) || try(g.guards, g.proveGuard) || g.proveMean(try)
}

// try offers the trial that a need wants most, and the others in turn if that
// one is refused.
func (g *Gate) try(entries []*entry, n need, take func(Trial) bool) bool {
	var best *entry
	var most want
	for _, e := range entries {
		if w := n(e); w.priority > most.priority {
			best, most = e, w
		}
	}
	if best == nil {
		return false
	}
	if g.start(best, most.side, take) {
		return true
	}
	rest := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e == best || n(e).priority <= 0 })
	slices.SortStableFunc(rest, func(a, b *entry) int { return cmp.Compare(n(b).priority, n(a).priority) })
	taken := false
	for _, e := range rest {
		taken = g.start(e, n(e).side, take) || taken
	}
	return taken
}

// start books a trial if it is taken.
func (g *Gate) start(e *entry, side Side, take func(Trial) bool) bool {
	t := Trial{Eval: e.index, Side: side, proof: g.state.GuardRisk > 0}
	if e.Target {
		t.proof = g.state.TargetRisk > 0
	} else if t.proof {
		t.bet = g.betOn(e, side)
	}
	if !take(t) {
		return false
	}
	e.flying[side]++
	e.planned = false
	if t.proof {
		e.Open[side]++
		e.Purses[side].add(t.bet.worst(), 1)
		g.hope += t.bet.expected() - t.bet.worst().Gain
	}
	return true
}

func (g *Gate) betOn(e *entry, side Side) bet {
	return newBet(side, e.rates[side], g.state.Scale, g.state.Level-e.Purses[side].Bet)
}

// TargetsScreened reports that the candidate looks good on every target.
func (g *Gate) TargetsScreened() bool {
	return all(g.targets, func(e *entry) bool { return e.Screened })
}

// Doing says in a few words what the trials are for.
func (g *Gate) Doing() string {
	switch {
	case !g.TargetsScreened():
		return "trying the target"
	case g.state.GuardRisk > 0:
		return "proving the guards"
	case g.state.TargetRisk > 0:
		return "proving the target"
	}
	return "screening the guards"
}

// screenTarget wants the trials that would pass the screen if all passed, for
// one target after the other.
func (g *Gate) screenTarget(e *entry) want {
	if e.Screened || targetScreen(tallyOf(e.Seen[New]).after(float64(e.flying[New]), 1), g.settings.Green) >= targetGo {
		return want{}
	}
	return want{New, 1 / float64(1+e.index)}
}

// mostSpare caps one eval's trials in flight when they only fill idle slots.
const mostSpare = 32

// spareTarget fills the slots while a target's first trials are out. Once one
// has failed, those in flight are likely to settle it.
func spareTarget(e *entry) want {
	if e.Screened || e.Seen[New].Fail > 0 || e.flying[New] >= mostSpare {
		return want{}
	}
	return want{New, 1}
}

// urgency is the worth of one more trial to the screen, after those in flight.
func (e *entry) urgency() want {
	var best want
	for side, worth := range e.suspicion.worth {
		if worth = math.Ldexp(worth, -e.flying[side]); worth > best.priority {
			best = want{Side(side), worth}
		}
	}
	return best
}

func screenGuard(e *entry) want {
	if e.Status == Fell {
		return want{}
	}
	if e.Seen[New].N()+e.flying[New] == 0 {
		return want{New, 1 + e.suspicion.worth[New]}
	}
	if w := e.urgency(); w.priority > screenUntil {
		return w
	}
	return want{}
}

func spareGuard(e *entry) want {
	if e.flying[Old]+e.flying[New] > 0 {
		return want{}
	}
	return e.urgency()
}

// screenErosion spreads trials evenly over the guards and both sides while the
// odds of a small loss on every guard are over a limit.
func (g *Gate) screenErosion(limit float64) need {
	const most = 12
	suspected := len(g.guards) > 1 && g.erosion.odds() > limit
	return func(e *entry) want {
		if !suspected {
			return want{}
		}
		old, candidate := started(e.Seen[Old])+e.flying[Old], started(e.Seen[New])+e.flying[New]
		if old < candidate {
			return want{Old, float64(most - old)}
		}
		return want{New, float64(most - candidate)}
	}
}

// guardsScreened reports that no guard is under suspicion, by the trials that have ended.
func (g *Gate) guardsScreened() bool {
	return all(g.guards, func(e *entry) bool {
		return e.Status == Fell || e.Seen[New].N() > 0 && max(e.suspicion.worth[Old], e.suspicion.worth[New]) <= screenUntil*patience
	})
}

// patience lets a proof start while the screen's last, least urgent trials are out.
var patience = 2.0

func (g *Gate) stakeTargets() {
	if g.state.TargetRisk > 0 || len(g.targets) == 0 || !g.guardsScreened() {
		return
	}
	g.state.TargetRisk = stake(&g.stakes.Target, g.settings.Risk)
	for _, e := range g.targets {
		e.Before = [2]float64{float64(e.Seen[New].Pass), float64(e.Seen[New].Fail)}
	}
}

// stakeGuards waits until the targets are halfway proved, so that a candidate
// that is not green seldom spends the guards' risk.
func (g *Gate) stakeGuards() {
	halfway := func(e *entry) bool {
		return g.state.TargetRisk > 0 && (cleared(e) || g.targetEvidence(e, 0) >= needed(g.state.TargetRisk)/2)
	}
	if g.state.GuardRisk > 0 || len(g.guards) == 0 || !all(g.targets, halfway) || !g.guardsScreened() {
		return
	}
	g.state.GuardRisk = stake(&g.stakes.Guards, g.settings.Risk)
	var spreads float64
	for _, e := range g.guards {
		_, steering := e.tallies()
		before := steering[Old].plus(steering[New])
		e.Before, e.planned = [2]float64{before.pass, before.fail}, false
		spreads += spread(min(e.rates[New], 0.98))
	}
	g.state.Level = firstLevel * needed(g.state.GuardRisk) / g.totalDrop()
	g.state.Scale = boldness * g.totalDrop() / spreads
}

// proveTarget wants the trials that would finish the proof if all passed.
func (g *Gate) proveTarget(e *entry) want {
	if g.state.TargetRisk == 0 || cleared(e) || g.targetEvidence(e, e.Open[New]-e.lost[New]) >= needed(g.state.TargetRisk) && e.Open != e.lost {
		return want{}
	}
	return want{New, 1}
}

// proveGuard wants trials until those in flight would finish the proof. The
// guard that is likeliest to have fallen goes first.
func (g *Gate) proveGuard(e *entry) want {
	if cleared(e) {
		return want{}
	}
	if !e.planned {
		proof := e.proofTallies()
		proof[Old] = proof[Old].after(float64(e.lost[Old]), 1).after(float64(e.Open[Old]-e.lost[Old]), e.rates[Old])
		proof[New] = proof[New].after(float64(e.lost[New]), 0).after(float64(e.Open[New]-e.lost[New]), 1)
		e.planned = true
		if e.wanting = e.Open == e.lost || g.proofOf(e).evidence(proof) < needed(g.state.GuardRisk); e.wanting {
			e.next = g.proofOf(e).betterSide(proof, e.rates)
		}
	}
	if !e.wanting {
		return want{}
	}
	urgency := e.urgency()
	if e.suspicion.odds > suspiciousAt {
		return urgency
	}
	return want{e.next, urgency.priority + math.SmallestNonzeroFloat64}
}

// Over these odds of harm, a guard's trials go to the side that would show it.
var suspiciousAt = 3.0

// proveMean buys the bets that add most to the mean test, once the guards'
// own proofs want nothing, and raises the level when none is worth its trial.
func (g *Gate) proveMean(try func([]*entry, need) bool) bool {
	if g.meanHolds(max(g.hope, 0)) || slices.ContainsFunc(g.guards, func(e *entry) bool { return !cleared(e) && e.wanting }) {
		return false
	}
	least := meanWorth * g.settings.MeanMargin(len(g.guards))
	best := func(e *entry) want {
		w := want{New, g.betOn(e, New).worth()}
		if old := g.betOn(e, Old).worth(); old > max(w.priority, least) {
			w = want{Old, old}
		}
		if w.priority <= least {
			return want{}
		}
		return w
	}
	for !slices.ContainsFunc(g.guards, func(e *entry) bool { return best(e).priority > 0 }) {
		first := firstLevel * needed(g.state.GuardRisk) / g.totalDrop()
		if g.state.Level > 6*first {
			g.end(Undecided, TooClose, nil)
			return false
		}
		g.state.Level += first / 8
	}
	return try(g.guards, best)
}
