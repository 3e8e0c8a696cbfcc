package optimizer

import "github.com/promptopt/promptopt/suite"

// observations are what one version's trials showed, besides their outcomes.
type observations struct {
	Sent sent `json:"sent,omitzero"`
	// Acted reports that some trial called a tool.
	Acted bool `json:"acted,omitempty"`
	// Work is in the order of the evals, as far as the last that has any.
	Work []work `json:"work,omitempty"`
}

func (o *observations) add(eval int, r suite.Result) {
	o.Sent.add(eval, r)
	o.Acted = o.Acted || r.Seen != nil && r.Seen.ToolCalls > 0
	if r.Outcome == suite.Pass {
		o.Work = append(o.Work, make([]work, max(eval+1-len(o.Work), 0))...)
		o.Work[eval].add(r)
	}
}

func (o *observations) of(eval int) work {
	if eval >= len(o.Work) {
		return work{}
	}
	return o.Work[eval]
}
