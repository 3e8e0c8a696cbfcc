package nightly

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

// tonight counts, by eval, this night's trials of the suite as it now is.
func (n *night) tonight() (map[string]gate.Counts, error) {
	fingerprints, counts := map[string]string{}, map[string]gate.Counts{}
	for _, e := range n.base.Evals {
		fingerprints[e.ID] = e.Fingerprint
	}
	for _, id := range n.record.Runs {
		r, err := n.own.Store.Run(id)
		if err != nil {
			return nil, err
		}
		if r.Kind != optimizer.KindRun || r.Void || r.Base != n.base.Prompt.ID {
			continue
		}
		tallies, err := n.own.Store.Tallies(id)
		if err != nil {
			return nil, err
		}
		for _, t := range tallies {
			if t.Fingerprint == fingerprints[t.Eval] {
				counts[t.Eval] = counts[t.Eval].Plus(t.Counts)
			}
		}
	}
	return counts, nil
}

// measure makes the trials that each eval still lacks tonight.
func (n *night) measure(ctx context.Context) error {
	made, err := n.tonight()
	if err != nil {
		return err
	}
	lacking := map[int][]suite.Eval{}
	for _, e := range n.base.Evals {
		if lack := n.base.Config.Nightly.Trials - made[e.ID].N() - made[e.ID].Skip; lack > 0 {
			lacking[lack] = append(lacking[lack], e)
		}
	}
	for _, lack := range slices.Sorted(maps.Keys(lacking)) {
		out, err := n.run("running the suite", 1, func(o project.RunOptions) (project.Result, error) {
			return n.base.Measure(ctx, o, lacking[lack], lack)
		})
		if err != nil {
			return err
		}
		if out.Run.Ending != optimizer.Measured {
			n.problem("The budget ran out before the suite had been run, which takes %s. Raise it, or lower nightly.trials.", words.Plural(n.base.Config.Nightly.Trials*len(n.base.Evals), "trial"))
			break
		}
	}
	return nil
}

// assess puts each eval's standing in the report.
func (n *night) assess() error {
	green := n.base.Config.Gate.Green
	made, madeErr := n.tonight()
	trends, err := n.own.Store.Trends(time.Time{})
	moves, movesErr := n.own.Store.OnBase().Moves(0)
	if err := errors.Join(madeErr, err, movesErr); err != nil {
		return err
	}
	var faulty []string
	n.report.Conditions = map[review.Condition]int{}
	for _, e := range n.base.Evals {
		points := trends[e.ID]
		if made[e.ID] == (gate.Counts{}) {
			points = nil // a night vouches only for what it ran
		}
		s := review.Assess(e.ID, n.base.Prompt.ID, points, green, moves...)
		if made[e.ID].N() == 0 && made[e.ID].Error > 0 {
			faulty = append(faulty, e.ID)
		}
		s.Points = nil
		n.report.Conditions[s.Condition]++
		n.report.Evals = append(n.report.Evals, review.NightEval{Standing: s, Tonight: review.TallyOf(made[e.ID])})
	}
	slices.SortStableFunc(n.report.Evals, func(a, b review.NightEval) int { return a.Condition.Compare(b.Condition) })
	if len(faulty) > 0 {
		n.problem("Every trial ended in an error for %s; `promptopt doctor` looks for the fault.", words.List(faulty))
	}
	return nil
}
