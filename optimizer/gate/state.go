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
	// Own is the eval's own proof, and Mean its part in that of the guards' mean.
	Own      Book   `json:"own,omitzero"`
	Mean     Book   `json:"mean,omitzero"`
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
// settings and evals. The bets that were in flight stay lost.
func Resume(s Settings, evals []Eval, stakes *Stakes, state State) *Gate {
	g := &Gate{settings: s, stakes: stakes, state: state, curves: likelihoods{}, entries: make([]entry, len(evals))}
	for i, e := range evals {
		g.entries[i] = entry{Eval: e, Record: &state.Records[i], index: i}
		state.Records[i].Own.hope, state.Records[i].Mean.hope = 0, 0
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
