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
	// Fate is what has become of the candidate since.
	review.Fate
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
	lineage, err := review.OpenLineage(s)
	if err != nil {
		return nil, err
	}
	change, err := lineage.Find(c.ID)
	e.Fate = lineage.Node(change).Fate
	return e, err
}
