package optimizer

import (
	"slices"

	"github.com/promptopt/promptopt/suite"
)

// Sent is what reached the model in one version's trials that passed or failed,
// those of the runs that this one goes on from included.
type Sent struct {
	// Parts names the parts of the prompt that some trial sent.
	Parts []string `json:"parts,omitempty"`
	// Observed and Unobserved count the trials. One of the latter may have sent any part.
	Observed   int `json:"observed,omitempty"`
	Unobserved int `json:"unobserved,omitempty"`
}

func (s *Sent) add(r suite.Result) {
	switch {
	case counts(r).N() == 0:
	case r.Seen == nil:
		s.Unobserved++
	default:
		s.Observed++
		for _, part := range r.Seen.Sent {
			if !slices.Contains(s.Parts, part) {
				s.Parts = append(s.Parts, part)
			}
		}
	}
}

// observations are what one version's trials showed, besides their outcomes.
type observations struct {
	Sent Sent `json:"sent,omitzero"`
	// Acted reports that some trial called a tool.
	Acted bool `json:"acted,omitempty"`
	// Work is in the order of the evals, as far as the last that has any.
	Work []work `json:"work,omitempty"`
}

func (o *observations) add(eval int, r suite.Result) {
	o.Sent.add(r)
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
