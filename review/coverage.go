package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/coverage"
)

// Coverage says which of a prompt's text some evals send to the model.
type Coverage struct {
	Run     string `json:"run"`
	Version string `json:"version"`
	Summary string `json:"summary"`
	// Unsent is the text that no observed eval sent. It is empty if none was observed.
	Unsent []Passage `json:"unsent"`
	// Parts names all the parts that have text of their own.
	Parts []string       `json:"parts"`
	Evals []EvalCoverage `json:"evals"`
	// Unobserved names the evals whose trials showed no model call. Unmeasured names
	// those with no trial that passed or failed. Either may send any text.
	Unobserved []string `json:"unobserved"`
	Unmeasured []string `json:"unmeasured"`
}

// A Passage is some of a part's text.
type Passage struct {
	Part string `json:"part"`
	// Line is where it starts in the part's file.
	Line  int    `json:"line"`
	Text  string `json:"text"`
	Whole bool   `json:"whole"`
}

// EvalCoverage names the parts that an observed eval sent. Partly names those of them that it did not send whole.
type EvalCoverage struct {
	ID     string   `json:"id"`
	Sends  []string `json:"sends"`
	Partly []string `json:"partly,omitempty"`
}

// CoverageOf reports on a run's trials of some evals.
func CoverageOf(run optimizer.Run, v prompts.Version, evals []suite.Eval, trials []optimizer.Trial) Coverage {
	c := Coverage{Run: run.ID, Version: v.ID, Unsent: []Passage{}, Parts: []string{}, Evals: []EvalCoverage{}, Unobserved: []string{}, Unmeasured: []string{}}
	var all coverage.Map
	byEval, measured := map[string]coverage.Map{}, map[string]bool{}
	for _, t := range trials {
		if t.Outcome != suite.Pass && t.Outcome != suite.Fail {
			continue
		}
		measured[t.Eval] = true
		for _, seen := range []*suite.Seen{t.Seen, t.Shared} {
			if seen != nil && seen.Steps+len(seen.Sent) > 0 {
				own := byEval[t.Eval]
				own.Add(seen)
				all.Add(seen)
				byEval[t.Eval] = own
			}
		}
	}
	parts := slices.DeleteFunc(slices.Clone(v.Parts), func(p prompts.Part) bool { return !coverage.HasText(p) })
	places := v.Places()
	for _, e := range evals {
		switch sent, observed := byEval[e.ID]; {
		case observed:
			c.Evals = append(c.Evals, evalCoverage(e.ID, parts, places, sent))
		case measured[e.ID]:
			c.Unobserved = append(c.Unobserved, e.ID)
		default:
			c.Unmeasured = append(c.Unmeasured, e.ID)
		}
	}
	for _, part := range parts {
		c.Parts = append(c.Parts, places[part.Name].Label)
		if len(c.Evals) > 0 {
			c.Unsent = append(c.Unsent, passages(part, places[part.Name], all)...)
		}
	}
	c.Summary = c.summary()
	return c
}

func evalCoverage(id string, parts []prompts.Part, places map[string]prompts.Place, sent coverage.Map) EvalCoverage {
	e := EvalCoverage{ID: id, Sends: []string{}}
	for _, part := range parts {
		if _, ok := sent[part.Name]; !ok {
			continue
		}
		e.Sends = append(e.Sends, places[part.Name].Label)
		if len(sent.Unsent(part)) > 0 {
			e.Partly = append(e.Partly, places[part.Name].Label)
		}
	}
	return e
}

func passages(part prompts.Part, at prompts.Place, sent coverage.Map) (all []Passage) {
	_, some := sent[part.Name]
	for _, s := range sent.Unsent(part) {
		all = append(all, Passage{Part: at.Label, Line: at.Line(1 + strings.Count(part.Text[:s.From], "\n")), Text: part.Text[s.From:s.To], Whole: !some})
	}
	return all
}

func (c Coverage) summary() string {
	evals := "eval"
	if len(c.Unobserved)+len(c.Unmeasured) > 0 {
		evals = "observed eval"
	}
	switch {
	case len(c.Evals) == 0:
		return "No eval was observed, so nothing is known of what they send"
	case len(c.Unsent) == 0:
		return "All of the prompt is sent by some eval"
	}
	return fmt.Sprintf("No %s sends %s of the prompt", evals, words.Plural(len(c.Unsent), "passage"))
}
