package optimizer

import "encoding/json"

// AtGate returns the candidate that was at the gate when the ledger was written, or nil.
func (l Ledger) AtGate() *Candidate {
	var c checkpoint
	if json.Unmarshal(l.Open, &c) != nil {
		return nil
	}
	return c.Candidate
}
