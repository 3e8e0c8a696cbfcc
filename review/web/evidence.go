package web

import (
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// evidence is a candidate, laid out for a reviewer.
type evidence struct {
	*review.Candidate
	// Open are the evals in view. More and Quiet are folded: those that did not
	// fit, and the guards with no sign of a drop.
	Open, More, Quiet []plotted
	Contrast          review.Contrast
	// Request is zero unless one carried the candidate.
	Request store.Request
}

// plotted is a row of the before-and-after plot.
type plotted struct {
	review.Comparison
	Limit float64
}

func evidenceOf(s *store.Store, c *review.Candidate) (e *evidence, err error) {
	plot := func(evals []review.Comparison) (rows []plotted) {
		for _, eval := range evals {
			rows = append(rows, plotted{eval, c.Limit(eval)})
		}
		return rows
	}
	open, quiet := c.Fold()
	fit := len(open)
	if fit > 20 {
		fit = 15
	}
	e = &evidence{Candidate: c, Open: plot(open[:fit]), More: plot(open[fit:]), Quiet: plot(quiet)}
	if e.Contrast, err = review.LoadContrast(s, c); err != nil {
		return nil, err
	}
	requests, err := s.RequestsByVersion()
	e.Request = requests[c.ID]
	return e, err
}
