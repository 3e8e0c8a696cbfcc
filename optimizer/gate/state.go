package gate

import "slices"

// A State is all that a gate needs to go on after a break. It is plain data.
type State struct {
	// TargetRisk and GuardRisk are the risks staked on the proofs; 0 before they start.
	TargetRisk float64 `json:"target_risk,omitempty"`
	GuardRisk  float64 `json:"guard_risk,omitempty"`
	// Level and Scale size the bets of the mean test.
	Level   float64  `json:"level,omitempty"`
	Scale   float64  `json:"scale,omitempty"`
	Records []Record `json:"records"`
}

// A Record is one eval's part of a State. Its pairs are indexed by Side.
type Record struct {
	// Seen counts every fresh trial. Proof counts those that started after the stake.
	Seen  [2]Counts `json:"seen"`
	Proof [2]Counts `json:"proof,omitzero"`
	// Before is what was known at the stake. It weighs the bets.
	Before [2]float64 `json:"before,omitzero"`
	// Open counts the proof's trials that started and gave no result yet. In a
	// resumed gate they are lost, and count as the worst that they could have been.
	Open   [2]int   `json:"open,omitzero"`
	Purses [2]Purse `json:"purses,omitzero"`
	// Voided holds the candidate's bets on trials that ended in errors, as if lost.
	Voided   Purse  `json:"voided,omitzero"`
	Screened bool   `json:"screened,omitempty"`
	Status   Status `json:"status,omitempty"`
}

// State returns a copy of the gate's state.
func (g *Gate) State() State {
	s := g.state
	s.Records = slices.Clone(s.Records)
	return s
}

// Resume returns a gate that goes on from the state of one with the same
// settings and evals.
func Resume(s Settings, evals []Eval, stakes *Stakes, state State) *Gate {
	g := &Gate{settings: s, stakes: stakes, state: state, entries: make([]entry, len(evals)), tests: map[float64]*marginTest{}}
	for i, e := range evals {
		g.entries[i] = entry{Eval: e, Record: &state.Records[i], index: i, lost: state.Records[i].Open}
		if e.Target {
			g.targets = append(g.targets, &g.entries[i])
		} else if state.Records[i].Status != LeftOut {
			g.guards = append(g.guards, &g.entries[i])
		}
	}
	for i := range g.entries {
		g.weigh(&g.entries[i])
	}
	g.conclude()
	return g
}

func (r *Record) before() tally { return tally{r.Before[0], r.Before[1]} }
