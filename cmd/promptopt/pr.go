package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/pullrequest"
)

type prFlags struct {
	separate, yes bool
	patch         string
}

func (a *app) prCommand() *cobra.Command {
	var f prFlags
	cmd := &cobra.Command{
		Use:   "pr [proposal]",
		Short: "Open a pull request for a proposal",
		Long: `Commits a proposal, by default the latest, on a branch off the base branch, and
opens a pull request with its evidence, or adds it to the one that is open. If it
was accepted on another prompt, or with other evals or settings, it goes through
the gate again first, as do the fixes that wait in the request.
Your files, index and current branch stay as they are.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		Annotations:       map[string]string{resumes: "yes"},
		RunE:              func(cmd *cobra.Command, args []string) error { return a.pr(cmd.Context(), strings.Join(args, ""), f) },
	}
	cmd.Flags().BoolVar(&f.separate, "separate", false, "open a pull request of its own, even if one is open for this prompt")
	cmd.Flags().StringVar(&f.patch, "patch", "", "only write a patch against the work tree to `FILE`")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before a costly run")
	rigorFlag(cmd)
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) pr(ctx context.Context, id string, f prFlags) error {
	work, err := a.open()
	if err != nil {
		return err
	}
	proposal, err := work.proposalToRequest(id)
	if err != nil {
		return err
	}
	find := func(d *desk) (optimizer.Outcome, error) { return d.carry(ctx, proposal) }
	if f.patch != "" || !inRepository(ctx, work) {
		return a.patch(ctx, work, f, find)
	}
	p, err := a.publisher(ctx, work)
	if err != nil {
		return err
	}
	if f.separate {
		p.Separate = proposal.Target
	}
	return a.publish(ctx, work, p, f.yes, func(*desk) (string, error) { return proposal.Target, nil }, find)
}

// proposalToRequest also takes one that the gate has since doubted, if it waits
// in a request: that request must still be brought up to date. It comes without
// its setup, so that it goes nowhere else without the gate.
func (p *project) proposalToRequest(id string) (optimizer.Attempt, error) {
	proposal, refusal := p.proposal(id, false)
	if !badinput.Is(refusal) {
		return proposal, refusal
	}
	proposals, proposalsErr := p.store.Proposals(0)
	requests, requestsErr := p.store.RequestsByVersion()
	i := slices.IndexFunc(proposals, func(a optimizer.Attempt) bool { return strings.HasPrefix(a.Candidate, id) })
	if i < 0 || !requests[proposals[i].Candidate].Live() {
		return proposal, errors.Join(refusal, proposalsErr, requestsErr)
	}
	proposals[i].Setup = ""
	return proposals[i], nil
}

// fixToRequest searches on the prompt and evals that the request will be merged
// into, so that no edit has to be gated twice.
func (a *app) fixToRequest(ctx context.Context, work *project, name string, f fixFlags) error {
	target := func(d *desk) (string, error) {
		e, err := d.rig.find(name)
		if err != nil && d.project != work {
			err = fmt.Errorf("%w\n--pr takes the evals from the base branch, so commit and push a new one first", err)
		}
		return e.ID, err
	}
	find := func(d *desk) (optimizer.Outcome, error) {
		if f.attempts > 0 {
			d.rig.Budget.Attempts = f.attempts
		}
		return d.fix(ctx, name)
	}
	if !inRepository(ctx, work) {
		return a.patch(ctx, work, prFlags{yes: f.yes}, find)
	}
	p, err := a.publisher(ctx, work)
	if err != nil {
		return err
	}
	return a.publish(ctx, work, p, f.yes, target, find)
}

// inRepository is true too when the config asks for a forge, so that a
// repository which git cannot open is reported.
func inRepository(ctx context.Context, p *project) bool {
	_, err := git.Open(ctx, p.cfg.Dir)
	return err == nil || p.cfg.PR != (configs.PR{})
}

// publish adds the proposal that find gives for a target to the project's request.
func (a *app) publish(ctx context.Context, work *project, p *pullrequest.Publisher, yes bool, target func(*desk) (string, error), find func(*desk) (optimizer.Outcome, error)) error {
	if _, err := p.Sync(ctx); err != nil {
		return err
	}
	base, err := p.Checkout(ctx)
	if err != nil {
		return err
	}
	defer base.Close()
	d, err := a.deskAt(ctx, work, p, base, yes)
	if err != nil {
		return err
	}
	id, err := target(d)
	if err != nil {
		return err
	}
	if err := d.stackUp(ctx, id, find); err != nil {
		return d.fail(err)
	}
	result, err := p.Publish(ctx, d.stack, d)
	if err != nil {
		return d.fail(err)
	}
	return a.published(d, p, result, slices.Contains(result.Targets, id) && d.stack.Held == "")
}

// published reports on a request, and on the run that was made for it.
func (a *app) published(d *desk, p *pullrequest.Publisher, result pullrequest.Result, carried bool) error {
	s, next := done, []review.Step(nil)
	switch {
	case d.stack.Held != "":
		s = noAnswer
		result.Notes = append(result.Notes, "Merge or close it first, or give a proposal a pull request of its own with `pr --separate`.")
	case carried && p.Forge == nil:
		next = []review.Step{{Does: "Review it", Command: "git log --patch " + quote(p.Ref(p.Into)+".."+p.Ref(result.Branch))}}
		result.Notes = append(result.Notes, "No pull request was opened, since "+noForge(p)+".")
	case carried:
	case d.report != nil && d.report.Ending != optimizer.Fixed:
		s = statusOf(d.report.Ending, nil)
	default:
		s = negative
	}
	for i, note := range result.Notes {
		result.Notes[i] = a.redact(note)
	}
	if err := a.print(struct {
		pullrequest.Result
		Run *review.Run `json:"run,omitempty"`
	}{result, d.report}, func() {
		d.showRun()
		if carried {
			a.out.Done(result.Summary, next)
		} else {
			a.out.Note(result.Summary)
		}
		for _, note := range result.Notes {
			a.out.Note(note)
		}
	}); err != nil {
		return err
	}
	return statusError(s)
}

func noForge(p *pullrequest.Publisher) string {
	if p.Remote == "" {
		return "the repository has no remote"
	}
	return "no forge is set up for " + p.Remote + "; if it is on GitHub, GitLab or Gitea, name that in pr.forge"
}

// patch writes the proposal that find gives as a patch against the work tree.
func (a *app) patch(ctx context.Context, work *project, f prFlags, find func(*desk) (optimizer.Outcome, error)) error {
	current, r, err := work.load()
	if err != nil {
		return err
	}
	d := &desk{app: a, project: work, rig: r, stack: &pullrequest.Stack{Base: current}, yes: f.yes}
	out, err := find(d)
	if err != nil {
		return d.fail(err)
	}
	if out.Run.Ending != optimizer.Fixed {
		return a.conclude(*d.report, nil)
	}
	repo, err := git.Open(ctx, work.cfg.Dir)
	if err != nil {
		repo = git.Repo{Root: work.cfg.Dir}
	}
	text, err := pullrequest.Patch(work.source, work.cfg.Dir, filepath.ToSlash(repo.Prefix), current, out.Candidate)
	if err != nil {
		return d.fail(err)
	}
	path := filepath.Join(work.cfg.Dir, stateDir, out.Candidate.ID+".patch")
	if f.patch != "" {
		path, err = filepath.Abs(a.path(f.patch))
	}
	if err := errors.Join(err, a.writeOutput(path, []byte(text), ".patch", ".diff")); err != nil {
		return d.fail(badinput.Mark(err))
	}
	summary := "Wrote the patch " + path
	return a.print(struct {
		Action  string      `json:"action"`
		Summary string      `json:"summary"`
		Patch   string      `json:"patch"`
		Run     *review.Run `json:"run,omitempty"`
	}{"patched", summary, path, d.report}, func() {
		d.showRun()
		a.out.Done(summary, []review.Step{{Does: "Apply it", Command: "git -C " + quote(repo.Root) + " apply " + quote(path)}})
	})
}
