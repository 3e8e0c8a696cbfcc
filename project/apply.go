package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
)

// An Application is what came of applying a proposal.
type Application struct {
	// Regated is the run that put its edit through the gate again, if that was needed.
	// It then says all, and the other fields are empty.
	Regated   *review.Run
	Candidate *review.Candidate
	// Files are those that changed. There are none if the prompt was that version already.
	Files []string
}

// Apply writes the proposal that id names, or else the latest, to the prompt's
// files. If the prompt or the setup has changed since, the edit must pass the
// gate again first. unproven also allows a candidate that was left undecided.
func (p *Project) Apply(ctx context.Context, id string, unproven bool) (a Application, err error) {
	proposal, err := p.proposal(id, unproven)
	if err != nil {
		return a, err
	}
	l, err := p.Load(ctx)
	if err != nil {
		return a, err
	}
	switch {
	case l.Prompt.ID == proposal.Candidate:
	case l.Prompt.ID != proposal.Base:
		return l.regateAndApply(ctx, proposal, "The prompt has")
	case proposal.Report.Verdict == gate.Accepted && proposal.Setup != l.Setup(proposal):
		return l.regateAndApply(ctx, proposal, "The evals, the model or the gate's settings have")
	default:
		if a.Files, err = p.write(l.Prompt.ID, proposal.Candidate); err != nil {
			return a, err
		}
	}
	a.Candidate, err = review.LoadCandidate(p.Store, proposal)
	return a, err
}

func (l *Loaded) regateAndApply(ctx context.Context, proposal optimizer.Attempt, whatHas string) (Application, error) {
	if _, found := l.Eval(proposal.Target); !found {
		return Application{}, badinput.Errorf("%s fixed %s, which is no longer an eval, so it cannot be gated again", proposal.Candidate, proposal.Target)
	}
	l.note("%s changed since %s was proposed, so its edit goes through the gate again.", whatHas, proposal.Candidate)
	result, err := l.Regate(ctx, RunOptions{}, l.Prompt, proposal)
	if err == nil && result.Run.Ending == optimizer.Fixed {
		result.Report.Applied, err = l.write(l.Prompt.ID, result.Run.Candidate)
	}
	return Application{Regated: &result.Report}, err
}

// proposal returns the last word of the gate on the candidate that id names, or
// on the latest one, unless that forbids applying it.
func (p *Project) proposal(id string, unproven bool) (none optimizer.Attempt, err error) {
	if id == "" {
		if id, err = p.latestCandidate(unproven); err != nil {
			return none, err
		}
	}
	v, err := p.Store.Version(id)
	if err != nil {
		return none, err
	}
	switch last, err := review.Verdict(p.Store, v.ID); {
	case err != nil:
		return none, err
	case last == nil:
		return none, badinput.Errorf("%s is not a proposal: no fix has put it through the gate", v.ID)
	case last.Report.Verdict == gate.Rejected:
		return none, badinput.Errorf("%s was rejected (%s), and a rejected candidate is never applied", v.ID, last.Reason)
	case last.Report.Verdict == gate.Undecided && !unproven:
		return none, badinput.Errorf("%s is undecided (%s); fix %s again to go on, or take it as it is with --unproven", v.ID, last.Reason, last.Target)
	default:
		return *last, nil
	}
}

func (p *Project) latestCandidate(unproven bool) (string, error) {
	if unproven {
		runs, err := p.Store.Runs(0)
		if err != nil {
			return "", err
		}
		for _, r := range runs {
			if r.Kind == optimizer.KindFix && r.Candidate != "" {
				return r.Candidate, nil
			}
		}
	}
	proposals, err := p.Store.Proposals(1)
	if err != nil {
		return "", err
	}
	if len(proposals) == 0 {
		return "", badinput.Mark(errors.New("there is no proposal to apply; `promptopt fix <eval>` makes one"))
	}
	return proposals[0].Candidate, nil
}

// write puts a stored version in the prompt's files, unless they no longer hold
// base, and returns the files that it changed.
func (p *Project) write(base, id string) ([]string, error) {
	release, err := p.Store.Lock("the prompt")
	if err != nil {
		return nil, err
	}
	defer release()
	v, err := p.Store.Version(id)
	if err != nil {
		return nil, err
	}
	current, err := p.prompt()
	if err != nil {
		return nil, err
	}
	if current.ID != base {
		return nil, fmt.Errorf("the prompt was edited during the run, so it was left as it is; apply %s gates the edit again on the new text", id)
	}
	files, err := p.changedFiles(current, v.Version)
	if err != nil {
		return nil, err
	}
	if err := p.source.Write(p.Config.Dir, v.Version); err != nil {
		return nil, err
	}
	return files, p.Store.Observe(v.Version, time.Now())
}

func (p *Project) changedFiles(from, to prompts.Version) ([]string, error) {
	before, fromErr := p.source.Render(p.Config.Dir, from)
	after, toErr := p.source.Render(p.Config.Dir, to)
	maps.DeleteFunc(after, func(name string, content []byte) bool { return slices.Equal(content, before[name]) })
	return slices.Sorted(maps.Keys(after)), errors.Join(fromErr, toErr)
}
