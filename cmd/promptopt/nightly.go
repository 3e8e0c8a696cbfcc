package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/nightly"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/pullrequest"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

func (a *app) nightlyCommand() *cobra.Command {
	var markdown string
	cmd := &cobra.Command{
		Use:   "nightly",
		Short: "Do one night now: measure, fix what is red, open a pull request",
		Long: `Runs the suite on the newest base branch in a scratch checkout, fixes the evals
that need it, and stacks the fixes in one pull request. It never merges. The
config's budget covers the whole night, and there must be one.

With ` + nightly.WebhookEnv + ` set, the summary is also posted there.`,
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
		if markdown == "" {
			return nil
		}
		return a.writeOutput(markdown, []byte(n.Markdown()), ".md")
	}
	// A path that is wrong costs no trial, and an earlier summary never stands for this night.
	if err := write(review.NightReport{Summary: "stopped before its end"}); err != nil {
		return badinput.Mark(err)
	}
	n, err := a.night(ctx, func(doing string) (func(optimizer.Event), func()) {
		narrator := terminal.NewNarrator(os.Stderr)
		narrator.Observe(optimizer.Progress{Doing: doing})
		return narrator.Observe, narrator.End
	})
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

// night does one night and announces how it went, unless it is interrupted.
func (a *app) night(ctx context.Context, watch func(string) (func(optimizer.Event), func())) (review.NightReport, error) {
	n, err := a.workNight(ctx, watch)
	if n.Summary == "" && err != nil {
		n.Summary, n.Problems = "could not start", []string{a.redact(err.Error())}
	}
	if address := os.Getenv(nightly.WebhookEnv); address != "" && ctx.Err() == nil {
		if err := nightly.Announce(ctx, address, n); err != nil {
			n.Problems = append(n.Problems, "The webhook was not told: "+err.Error())
		}
	}
	return n, err
}

func (a *app) workNight(ctx context.Context, watch func(string) (func(optimizer.Event), func())) (review.NightReport, error) {
	own, err := a.open()
	if err != nil {
		return review.NightReport{}, err
	}
	// A daemon must hold nothing of a night that is over.
	defer own.store.Close()
	defer workshops.close()
	o := nightly.Options{Store: own.store, Watch: watch, Redact: a.redact}
	o.Open = func(ctx context.Context, base *git.Checkout) (*nightly.Project, error) {
		if base == nil {
			return nightProject(ctx, own)
		}
		p, err := a.baseProject(own, o.Publisher, base)
		if err != nil {
			return nil, err
		}
		wired, err := nightProject(ctx, p)
		if err != nil {
			publish := "commit it there"
			if o.Publisher.Remote != "" {
				publish = "commit and push it"
			}
			err = fmt.Errorf("on %s: %w\n(a night runs that branch and not your work tree, so after a change, %s)", o.Publisher.Ref(o.Publisher.Into), err, publish)
		}
		return wired, err
	}
	var notes []string
	if o.Publisher, notes, err = a.nightPublisher(ctx, own); err != nil {
		return review.NightReport{}, err
	}
	n, err := nightly.Run(ctx, o)
	n.Notes = append(n.Notes, notes...)
	if n.Request == nil {
		for _, r := range n.Fixed() {
			n.Next = append(n.Next, a.step("Apply the fix of "+r.Target, "apply", r.Candidate.ID))
		}
	}
	if n.N > 0 {
		n.Notes = append(n.Notes, prune(own.store, own.cfg)...)
	}
	return n, err
}

// nightPublisher returns a note in place of a publisher where git cannot be used.
func (a *app) nightPublisher(ctx context.Context, own *project) (p *pullrequest.Publisher, notes []string, err error) {
	if _, err := git.Open(ctx, own.cfg.Dir); err != nil {
		return nil, []string{fmt.Sprintf("The files were run as they are, and no branch or pull request was made (%v).", err)}, nil
	}
	p, err = a.publisher(ctx, own)
	return p, nil, err
}

func nightProject(ctx context.Context, p *project) (*nightly.Project, error) {
	if err := needBudget(p.cfg); err != nil {
		return nil, err
	}
	base, r, err := p.load()
	if err != nil {
		return nil, err
	}
	r.withRewriter()
	stop, err := r.start(ctx)
	if err != nil {
		return nil, err
	}
	return &nightly.Project{
		Optimizer: r.Optimizer, Source: p.source, Base: base, Trials: p.cfg.Nightly.Trials, Close: stop,
		Verify: sync.OnceValue(func() error { return r.verify(ctx, base, "") }),
		Lock: func(base prompts.Version, target string) (func(), error) {
			return p.lockFix(base, suite.Eval{ID: target})
		},
	}, nil
}

func needBudget(cfg *configs.Config) error {
	if cfg.Budget.Written {
		return nil
	}
	return badinput.Errorf("%s has no budget, and nobody watches what a night spends; add one such as `budget: {trials: 3000, time: 2h}`", filepath.Base(cfg.Path))
}
