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
}

func (o *observations) add(_ int, r suite.Result) { o.Sent.add(r) }
