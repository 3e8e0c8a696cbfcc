package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/nightly"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
)

func (a *app) nightlyCommand() *cobra.Command {
	var markdown string
	cmd := &cobra.Command{
		Use:   "nightly",
		Short: "Do one night now: measure, fix what is red, open a pull request",
		Long: `Runs the suite on the newest base branch in a scratch checkout, fixes the evals
that need it, and stacks the fixes in one pull request. It never merges. The
config's budget covers the whole night, and there must be one.

With ` + configs.WebhookEnv + ` set, the summary is also posted there.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{resumes: "yes"},
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.nightly(cmd.Context(), markdown) },
	}
	cmd.Flags().StringVar(&markdown, "markdown", "", "also write the summary to `FILE` as Markdown")
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) nightly(ctx context.Context, markdown string) error {
	write := func(n review.NightReport) error {
		return a.writeOutput(ctx, markdown, []byte(n.Markdown()), ".md")
	}
	// A path that is wrong costs no trial, and an earlier summary never stands for this night.
	if err := write(review.NightReport{Summary: "stopped before its end"}); err != nil {
		return badinput.Mark(err)
	}
	n, err := a.night(ctx, a.options())
	if writeErr := write(n); n.N == 0 || ctx.Err() != nil {
		return errors.Join(err, writeErr, ctx.Err())
	} else if writeErr != nil {
		n.Problems = append(n.Problems, writeErr.Error())
	}
	if err := a.print(n, func() { a.out.Night(n) }); err != nil {
		return err
	}
	if err == nil && len(n.Problems) > 0 {
		return statusError(noAnswer)
	}
	return statusError(statusOf(optimizer.Measured, err))
}

// night opens the project anew, does one night in it, and tells the webhook.
func (a *app) night(ctx context.Context, o project.Options) (n review.NightReport, err error) {
	p, err := a.open(ctx, o)
	if err == nil {
		defer p.Close()
		n, err = nightly.Run(ctx, p)
	}
	if n.Summary == "" && err != nil {
		n.Summary, n.Problems = "could not start", []string{a.redact(err.Error())}
	}
	if n.Request == nil {
		for _, r := range n.Fixed() {
			n.Next = append(n.Next, a.step("Apply the fix of "+r.Target, "apply", r.Candidate.ID))
		}
	}
	nightly.Tell(ctx, &n)
	return n, err
}
