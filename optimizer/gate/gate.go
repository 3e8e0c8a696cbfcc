// Package gate decides whether a candidate may replace the old prompt. It is
// pure: results go in, and a verdict or the trials wanted next come out.
//
// A candidate is first screened, on the targets and then on the guards, which
// is cheap and can only reject it. One that survives has risk staked on it, and
// must then be proved on fresh trials, with an e-value over 1/risk against each
// of these: a target is at or under the green rate; a guard fell by its margin;
// the guards' mean fell by its own. All must be refuted, so their number needs
// no correction. docs/gate.md has the promise and the figures.
package gate

import (
	"math"
	"slices"
)

// A Side is one of the two prompts.
type Side int

// The sides.
const (
	Old Side = iota
	New
)

// An Eval is a target or a guard, with what is known of it.
type Eval struct {
	ID       string
	Target   bool
	Critical bool
	// History is stored trials of the old prompt. It only steers.
	History Counts
	// Known is the current run's trials so far, by Side. They can reject a
	// candidate but not prove one, since they may have helped to choose it.
	Known [2]Counts
}

// A Trial is one that the gate wants.
type Trial struct {
	// Eval is an index into the gate's evals.
	Eval  int
	Side  Side
	proof bool
	bet   bet
}

// A Gate tests one candidate. It is not safe for concurrent use.
type Gate struct {
	// Survey makes the gate finish its screen after a guard has fallen, to name them all.
	Survey bool
	// ScreenOnly makes it stop after the screen, with no risk staked.
	ScreenOnly bool

	settings Settings
	stakes   *Stakes
	state    State
	entries  []entry
	targets  []*entry
	guards   []*entry // those that are not left out
	tests    map[float64]*marginTest
	erosion  erosion
	// hope is what the bets in flight are expected to add to their booked worst.
	hope   float64
	streak []Trial // the errors since the last other outcome
	ended  *Report
}

// An entry is an eval with its record, and what follows from them.
type entry struct {
	Eval
	*Record
	index  int
	flying [2]int
	// lost is the part of Open that will never give a result.
	lost [2]int

	rates     [2]float64
	suspicion suspicion // steered by history
	erosion   erosion
	proof     *marginProof
	// next is the side that the proof wants, if wanting is set. It is stale
	// unless planned is set.
	next             Side
	wanting, planned bool
}

// Start returns a gate for a new candidate. It adds to stakes when a proof starts.
func Start(s Settings, evals []Eval, stakes *Stakes) *Gate {
	records := make([]Record, len(evals))
	for i, e := range evals {
		records[i].Seen = e.Known
	}
	return Resume(s, evals, stakes, State{Records: records})
}

// Record takes the outcome of a trial that Fill gave out, as counts of one trial.
func (g *Gate) Record(t Trial, outcome Counts) {
	e := &g.entries[t.Eval]
	e.flying[t.Side]--
	if g.ended != nil && outcome.Error > 0 {
		outcome = Counts{}
	}
	e.Seen[t.Side] = e.Seen[t.Side].Plus(outcome)
	if t.proof {
		g.settle(e, t, outcome)
	}
	if g.ended != nil {
		return
	}
	g.watchErrors(t, outcome)
	g.weigh(e)
	g.conclude()
}

// settle replaces a proof trial's booked worst with what it gave.
func (g *Gate) settle(e *entry, t Trial, outcome Counts) {
	e.Open[t.Side]--
	e.Proof[t.Side] = e.Proof[t.Side].Plus(outcome)
	if e.Target {
		return
	}
	worst := t.bet.worst()
	g.hope -= t.bet.expected() - worst.Gain
	e.Purses[t.Side].add(worst, -1)
	switch {
	case outcome.N() > 0:
		e.Purses[t.Side].add(t.bet.payoff(float64(outcome.Pass)), 1)
	case outcome.void() > 0 && t.Side == New:
		e.Voided.add(worst, 1)
	}
}

// weigh brings all that follows from an eval's record up to date.
func (g *Gate) weigh(e *entry) {
	e.planned = false
	if e.Target {
		g.weighTarget(e)
	} else if e.Status != LeftOut {
		g.weighGuard(e)
	}
}

func (g *Gate) weighTarget(e *entry) {
	green, seen := g.settings.Green, tallyOf(e.Seen[New])
	screen := targetScreen(seen, green)
	e.Screened = e.Screened || screen >= targetGo
	switch {
	case e.Status == Green:
	case !e.Screened && screen <= targetDrop, g.state.TargetRisk > 0 && targetIsFutile(seen, green):
		g.end(Rejected, TargetRed, e)
	case g.state.TargetRisk == 0:
	case e.Open == e.lost && g.targetEvidence(e, 0) >= needed(g.state.TargetRisk):
		e.Status = Green
	default:
		g.giveUpIfEndless(e, g.targetEvidence(e, 0), needed(g.state.TargetRisk)*100*0.2/(1-green))
	}
}

// targetEvidence counts lost trials as fails, and some further ones as passes.
func (g *Gate) targetEvidence(e *entry, passes int) float64 {
	return targetEvidence(e.proofTallies()[New].plus(tally{float64(passes), float64(e.lost[New])}), e.before(), g.settings.Green)
}

func (g *Gate) weighGuard(e *entry) {
	margin := g.settings.GuardMargin(e.Critical)
	fresh, steering := e.tallies()
	e.rates = likelyRates(steering)
	e.suspicion = suspect(steering, margin)
	now := erosionOf(fresh)
	g.erosion.replace(e.erosion, now)
	e.erosion = now

	odds := e.suspicion.odds
	if steering != fresh {
		odds = suspect(fresh, margin).odds
	}
	if odds >= rejectAt(len(g.entries)) && fresh[Old].rate() > fresh[New].rate() {
		e.Status = Fell
	}
	if e.Status != "" || g.state.GuardRisk == 0 {
		return
	}
	need, proof := needed(g.state.GuardRisk), e.proofTallies()
	evidence := g.proofOf(e).evidence(proof)
	// With nothing in flight, the counts are those of all trials started, fast and slow.
	if e.Open == e.lost && (evidence >= need || e.lost != [2]int{}) && g.proofOf(e).leastEvidence(proof, e.lost) >= need {
		e.Status = Held
		return
	}
	g.giveUpIfEndless(e, evidence, need*14/(margin*margin))
}

// tallies returns the fresh trials, and those together with history.
func (e *entry) tallies() (fresh, steering [2]tally) {
	fresh = [2]tally{tallyOf(e.Seen[Old]), tallyOf(e.Seen[New])}
	steering = fresh
	// History fades as fresh trials of the old prompt take its place.
	weight := min(float64(e.History.N()), historyWeight) - 2*fresh[Old].n()
	if weight > 0 {
		steering[Old] = fresh[Old].after(weight, e.History.Rate())
	}
	return fresh, steering
}

func (g *Gate) proofOf(e *entry) *marginProof {
	if e.proof == nil {
		margin := g.settings.GuardMargin(e.Critical)
		if g.tests[margin] == nil {
			g.tests[margin] = newMarginTest(margin)
		}
		e.proof = g.tests[margin].proof(e.before())
	}
	return e.proof
}

// giveUpIfEndless ends a proof that has had the most trials that it is worth,
// or that errors have sunk.
func (g *Gate) giveUpIfEndless(e *entry, evidence, most float64) {
	const sunk, fewestErrors = -8, 12
	tired := float64(started(e.Proof[Old])+started(e.Proof[New])) >= most
	switch excess := e.excessErrors(); {
	case excess >= fewestErrors && len(g.streak) == 0 && (tired || evidence < sunk):
		g.end(Undecided, Errors, e)
	case tired:
		g.end(Undecided, TooClose, e)
	}
}

// needed is the log of the e-value that refutes a null at this risk.
func needed(risk float64) float64 { return -math.Log(risk) }

// conclude ends the gate if the evals together settle it.
func (g *Gate) conclude() {
	given := len(g.entries) - len(g.targets)
	fallen := slices.IndexFunc(g.guards, func(e *entry) bool { return e.Status == Fell })
	switch {
	case !g.settings.Unguarded && (given == 0 || 2*len(g.guards) < given):
		g.end(Undecided, Unguarded, nil)
	case fallen >= 0:
		if !g.Survey || g.guardsScreened() {
			g.end(Rejected, GuardFell, g.guards[fallen])
		}
	case len(g.guards) > 1 && g.erosion.odds() >= erosionRejectAt:
		g.end(Rejected, MeanFell, nil)
	case g.ScreenOnly:
		if g.guardsScreened() {
			g.end(Undecided, Unfinished, nil)
		}
	case all(g.targets, cleared) && all(g.guards, cleared) && g.meanHolds(0):
		g.end(Accepted, "", nil)
	}
}

var erosionRejectAt = 500.0

func cleared(e *entry) bool { return e.Status != "" }

func all(entries []*entry, ok func(*entry) bool) bool {
	return !slices.ContainsFunc(entries, func(e *entry) bool { return !ok(e) })
}

// meanHolds reports that the mean test is passed, with some further evidence.
func (g *Gate) meanHolds(further float64) bool {
	// If no guard fell by the margin, their mean did not.
	if len(g.guards) == 0 || g.settings.MeanMargin(len(g.guards)) >= g.settings.Margin {
		return true
	}
	purses := make([][2]Purse, len(g.guards))
	for i, e := range g.guards {
		purses[i] = e.Purses
		purses[i][New].add(e.Voided, e.excessErrors()/float64(max(e.Proof[New].void(), 1)))
	}
	return meanEvidence(purses, g.totalDrop())+further >= needed(g.state.GuardRisk)
}

// totalDrop is the sum of the guards' drops that must not get through.
func (g *Gate) totalDrop() float64 {
	return g.settings.MeanMargin(len(g.guards)) * float64(len(g.guards))
}

func (g *Gate) end(v Verdict, cause Cause, culprit *entry) {
	if g.ended != nil {
		return
	}
	g.ended = &Report{Verdict: v, Cause: cause}
	if culprit != nil {
		g.ended.Culprit = culprit.ID
	}
}

// Done reports that the gate wants no more trials.
func (g *Gate) Done() bool { return g.ended != nil }

// Report returns the verdict so far, with its evidence.
func (g *Gate) Report() Report {
	r := Report{Cause: Unfinished}
	if g.ended != nil {
		r = *g.ended
	}
	r.Settings = g.settings
	r.Evals = make([]Measure, len(g.entries))
	for i, e := range g.entries {
		m := Measure{ID: e.ID, Target: e.Target, Critical: e.Critical, Old: e.Seen[Old], New: e.Seen[New], Status: e.Status}
		if m.Status == Held && m.Old.N() > 0 && m.Old.Rate() < g.settings.GuardMargin(e.Critical) {
			m.Status = NothingToLose
		}
		r.Evals[i] = m
	}
	return r
}

// Cause is the cause in the gate's report.
func (g *Gate) Cause() Cause {
	if g.ended == nil {
		return Unfinished
	}
	return g.ended.Cause
}
