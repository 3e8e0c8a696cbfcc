package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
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
		RunE: a.inProject(func(ctx context.Context, p *project.Project, args []string) error {
			return a.holdout(ctx, p, args[0], n)
		}),
	}
	cmd.Flags().IntVarP(&n, "count", "n", 3, "draft up to `N` inputs")
	return cmd
}

func (a *app) holdout(ctx context.Context, p *project.Project, name string, n int) error {
	if n < 1 || n > 20 {
		return badinput.Errorf("--count must be from 1 to 20")
	}
	id, drafts, err := p.DraftHoldouts(ctx, name, n)
	if err != nil {
		return err
	}
	result := map[string][]string{"holdout": drafts}
	text, err := yaml.Dump(result, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
	if err != nil {
		return err
	}
	return a.print(result, func() {
		fmt.Fprintf(os.Stdout, "# Drafted by a model. Copy those that ask for the same behaviour into %s.\n%s", review.Line(id), text)
	})
}
