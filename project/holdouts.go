package project

import (
	"cmp"
	"context"
	"fmt"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

// DraftHoldouts has the rewriter's model write up to n other ways to ask for
// what the named eval does. It also gives the eval's id.
func (p *Project) DraftHoldouts(ctx context.Context, name string, n int) (id string, drafts []string, err error) {
	l, e, err := p.loadTarget(ctx, name)
	if err != nil {
		return "", nil, err
	}
	if err := l.CanFix(); err != nil {
		return "", nil, err
	}
	input, err := l.inputOf(ctx, e)
	if err != nil {
		return "", nil, err
	}
	writer, _ := l.rewriter() // CanFix has reported on it
	drafts, err = writer.Holdouts(ctx, e, input, n)
	for i, d := range drafts {
		drafts[i] = p.Redactor().String(review.Line(d))
	}
	return e.ID, drafts, err
}

// inputOf makes one trial to learn what the user says in an eval, which only
// its runner knows.
func (l *Loaded) inputOf(ctx context.Context, e suite.Eval) (string, error) {
	result, err := l.Measure(ctx, RunOptions{}, []suite.Eval{e}, 1)
	if err != nil {
		return "", err
	}
	samples, err := l.Store.Samples(result.Run.ID, l.Prompt.ID, e.ID)
	if err != nil {
		return "", err
	}
	trial := cmp.Or(samples.Failing, samples.Passing)
	if trial == nil {
		return "", fmt.Errorf("a trial of %s neither passed nor failed; `promptopt show` says why", e.ID)
	}
	for _, m := range trial.Transcript.Messages {
		if m.Role == llm.User {
			return m.Content, nil
		}
	}
	return "", badinput.Errorf("%s has no user message to reword", e.ID)
}
