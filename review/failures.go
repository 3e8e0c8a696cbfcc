package review

import (
	"errors"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/wording"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite"
)

const listedFailures, listedExamples = 8, 3

// Failures are why an eval's trials failed or had an error, in some of its runs.
type Failures struct {
	// Scope says in words which runs those are.
	Scope string
	// Trials counts them all: those under Reasons, which has the commonest first, and the Others.
	Trials, Others int
	Reasons        []Failure
}

// A Failure is the reasons that say one thing, summed up. Its Trial is from the
// latest run that had one of them.
type Failure struct {
	store.Reason
	Last time.Time
	// Examples are its commonest wordings, if it has several.
	Examples []store.Reason
}

// loadFailures keeps the failures of the current setup apart from the rest, and
// first. A failure whose transcript has been pruned has no Trial.
func loadFailures(s *store.Store, points []store.Point, current setup) ([]Failures, error) {
	scopes := []string{"On the current prompt", "On other prompts", "With an earlier form of the eval, or another model"}
	within := make([][]store.Point, len(scopes))
	for _, p := range points {
		scope := 2
		if setupOf(&p) == current {
			scope = 0
		} else if p.Model == current.model && p.Fingerprint == current.fingerprint {
			scope = 1
		}
		within[scope] = append(within[scope], p)
	}
	var lists []Failures
	for i, scope := range scopes {
		list := failuresOf(scope, within[i])
		for j, f := range list.Reasons {
			gone, err := pruned(s, f.Trial)
			if err != nil {
				return nil, err
			}
			if gone {
				list.Reasons[j].Trial = ""
			}
		}
		if list.Trials > 0 {
			lists = append(lists, list)
		}
	}
	return lists, nil
}

func failuresOf(scope string, points []store.Point) Failures {
	list := Failures{Scope: scope}
	var reasons []Failure
	for _, p := range slices.Backward(points) {
		list.Trials += p.Fail + p.Error
		for _, r := range p.Reasons {
			if r.Outcome != suite.Skip {
				reasons = append(reasons, Failure{Reason: r, Last: p.At})
			}
		}
	}
	list.Reasons = groupFailures(reasons)
	list.Reasons = list.Reasons[:min(len(list.Reasons), listedFailures)]
	list.Others = list.Trials
	for _, f := range list.Reasons {
		list.Others -= f.Count
	}
	return list
}

// groupFailures sums up the reasons that have one pattern, commonest first.
// Each sum has the trial and the time of the first of its reasons.
func groupFailures(reasons []Failure) []Failure {
	type key struct {
		outcome suite.Outcome
		text    string
	}
	type place struct{ group, example int }
	var groups []Failure
	byPattern, byText := map[key]int{}, map[key]place{}
	for _, r := range reasons {
		at, known := byText[key{r.Outcome, r.Text}]
		if !known {
			pattern := key{r.Outcome, wording.Pattern(r.Text)}
			if at.group, known = byPattern[pattern]; !known {
				at.group, byPattern[pattern] = len(groups), len(groups)
				groups = append(groups, Failure{Reason: store.Reason{Outcome: r.Outcome, Trial: r.Trial}, Last: r.Last})
			}
			g := &groups[at.group]
			at.example = len(g.Examples)
			g.Examples = append(g.Examples, store.Reason{Outcome: r.Outcome, Text: r.Text, Trial: r.Trial})
			byText[key{r.Outcome, r.Text}] = at
		}
		groups[at.group].Count += r.Count
		groups[at.group].Examples[at.example].Count += r.Count
	}
	for i := range groups {
		groups[i].Text, groups[i].Examples = sumUp(groups[i].Examples)
	}
	slices.SortStableFunc(groups, func(a, b Failure) int { return b.Count - a.Count })
	return groups
}

// sumUp returns what some wordings share, and the commonest of those that say more.
func sumUp(wordings []store.Reason) (shared string, examples []store.Reason) {
	texts := make([]string, len(wordings))
	for i, r := range wordings {
		texts[i] = r.Text
	}
	shared = wording.Shared(texts)
	examples = slices.DeleteFunc(wordings, func(r store.Reason) bool { return r.Text == shared })
	slices.SortStableFunc(examples, func(a, b store.Reason) int { return b.Count - a.Count })
	return shared, examples[:min(len(examples), listedExamples)]
}

// loadRows reports on each eval of a run of the suite.
func loadRows(s *store.Store, tallies []store.Tally) ([]Row, error) {
	rows := make([]Row, len(tallies))
	var reasons []*Reason
	for i, t := range tallies {
		rows[i] = Row{ID: t.Eval, Tally: TallyOf(t.Counts), Failure: commonest(t, suite.Fail), Fault: commonest(t, suite.Error)}
		reasons = append(reasons, rows[i].Failure, rows[i].Fault)
	}
	if reasons = slices.DeleteFunc(reasons, func(r *Reason) bool { return r == nil }); len(reasons) == 0 {
		return rows, nil
	}
	// Such a run's trials are pruned all together.
	gone, err := pruned(s, reasons[0].Trial)
	if gone {
		for _, r := range reasons {
			r.Trial = ""
		}
	}
	return rows, err
}

// commonest returns the commonest kind of reason for an outcome, or nil. Its
// commonest wording stands for it, since that shows what the agent did.
func commonest(t store.Tally, o suite.Outcome) *Reason {
	var reasons []Failure
	for _, r := range t.Reasons {
		if r.Outcome == o {
			reasons = append(reasons, Failure{Reason: r})
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	group := groupFailures(reasons)[0]
	if len(group.Examples) == 0 {
		return &Reason{group.Text, group.Count, group.Trial}
	}
	example := group.Examples[0]
	return &Reason{example.Text + " (or the like)", group.Count, example.Trial}
}

func pruned(s *store.Store, trial string) (bool, error) {
	_, err := s.Trial(trial)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return false, err
}
