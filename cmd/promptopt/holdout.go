package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

func (a *app) holdoutCommand() *cobra.Command {
	var n int
	cmd := &cobra.Command{
		Use:   "holdout <eval>",
		Short: "Draft other inputs for an eval, so that a fix must hold on those too",
		Long: `Has the rewriter's model draft other ways to ask for the same thing, and prints
them as YAML. Copy the good ones into the eval: a fix never sees them, and the
gate tests them. No file is changed.`,
		Args:              oneEval,
		ValidArgsFunction: a.completeEvals,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.holdout(cmd.Context(), args[0], n) },
	}
	cmd.Flags().IntVarP(&n, "count", "n", 3, "draft up to `N` inputs")
	return cmd
}

func (a *app) holdout(ctx context.Context, name string, n int) error {
	if n < 1 || n > 20 {
		return badinput.Errorf("--count must be from 1 to 20")
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	v, r, err := p.load()
	if err != nil {
		return err
	}
	e, err := r.find(name)
	if err != nil {
		return err
	}
	w := r.withRewriter()
	input, err := p.inputOf(ctx, r, v, e)
	if err != nil {
		return err
	}
	drafts, err := w.Holdouts(ctx, e, input, n)
	if err != nil {
		return err
	}
	for i, d := range drafts {
		drafts[i] = a.redact(review.Line(d))
	}
	result := map[string][]string{"holdout": drafts}
	text, err := yaml.Dump(result, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
	if err != nil {
		return err
	}
	return a.print(result, func() {
		fmt.Fprintf(os.Stdout, "# Drafted by a model. Copy those that ask for the same behaviour into %s.\n%s", review.Line(e.ID), text)
	})
}

// inputOf makes one trial to learn what the user says in an eval, which only
// its runner knows.
func (p *project) inputOf(ctx context.Context, r *rig, v prompts.Version, e suite.Eval) (string, error) {
	run, err := narrate(ctx, p, r, func(*terminal.Narrator) (optimizer.Outcome, error) { return r.Measure(ctx, v, []suite.Eval{e}, 1) })
	if err != nil {
		return "", err
	}
	samples, err := p.store.Samples(run.ID, v.ID, e.ID)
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
