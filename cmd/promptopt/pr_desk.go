package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/pullrequest"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

// A desk runs the trials that a stack needs, and is its pullrequest.Gate. It
// needs no model until there is one to run.
type desk struct {
	app     *app
	project *project
	rig     *rig
	stack   *pullrequest.Stack
	yes     bool
	// report is that of the run for the user's own proposal, if one was made.
	report *review.Run
}

// deskAt returns a desk for the project as the base branch has it.
func (a *app) deskAt(ctx context.Context, work *project, p *pullrequest.Publisher, base *git.Checkout, yes bool) (*desk, error) {
	project, err := a.baseProject(work, p, base)
	if err != nil {
		return nil, errors.Join(err, p.WarnUntested(ctx, base))
	}
	d := &desk{app: a, project: project, yes: yes}
	if d.rig, err = d.project.rig(); err != nil {
		return nil, errors.Join(fmt.Errorf("on %s: %w", p.Ref(p.Into), err), p.WarnUntested(ctx, base))
	}
	if d.stack, err = p.Stack(ctx, base, d.project.source, d); err != nil {
		return nil, err
	}
	d.rig.Journal = d.stack.Journal()
	return d, nil
}

// stackUp adds what find gives to the stack, unless that has a fix for the target.
func (d *desk) stackUp(ctx context.Context, target string, find func(*desk) (optimizer.Outcome, error)) error {
	s := d.stack
	if url := s.Apart[target]; url != "" {
		return badinput.Errorf("a fix of %s waits in %s, a pull request of its own; `pr --separate` brings that up to date", target, url)
	}
	if s.Held == "" && s.Stale() {
		// Checked here, since Restack would take bad input for a fix that no longer fits.
		if err := d.rig.verify(ctx, s.Base, ""); err != nil {
			return err
		}
		d.app.err.Note(fmt.Sprintf("%s, so the edits that wait on %s go through the gate again.", s.Change(), s.Request.Branch))
	}
	if err := s.Restack(ctx, d); err != nil || s.Held != "" || s.Fixed(target) {
		return err
	}
	out, err := find(d)
	if err != nil || out.Run.Ending != optimizer.Fixed {
		return err
	}
	return s.Add(out)
}

// fix searches for an edit to the top of the stack.
func (d *desk) fix(ctx context.Context, name string) (optimizer.Outcome, error) {
	target, err := d.rig.find(name)
	if err != nil {
		return optimizer.Outcome{}, err
	}
	if err := pullrequest.Advise(d.rig.Optimizer, d.project.store); err != nil {
		return optimizer.Outcome{}, err
	}
	d.rig.withRewriter()
	top := d.stack.Top()
	return d.search(ctx, top, target, &d.report, func() (optimizer.Outcome, error) { return d.rig.Fix(ctx, top, target) })
}

// carry takes a proposal to the top of the stack: as it is, if it is evidence
// about that prompt and these evals, and else through the gate.
func (d *desk) carry(ctx context.Context, proposal optimizer.Attempt) (none optimizer.Outcome, err error) {
	top := d.stack.Top()
	if top.ID == proposal.Candidate {
		return none, badinput.Errorf("the prompt is %s already, so there is nothing to propose", top.ID)
	}
	if err := pullrequest.Allows(d.project.store, top, proposal.Edits); err != nil {
		return none, err
	}
	defer review.KeepGoal(d.rig.Optimizer, proposal)()
	if proposal.Base == top.ID && proposal.Setup == d.rig.Setup() {
		v, err := d.project.store.Version(proposal.Candidate)
		return optimizer.Outcome{Run: optimizer.Run{Ending: optimizer.Fixed}, Best: &proposal, Candidate: v.Version}, err
	}
	d.app.err.Note(fmt.Sprintf("%s was accepted on another prompt, or with other evals or settings, so its edit goes through the gate again.", proposal.Candidate))
	return d.regate(ctx, top, proposal, &d.report)
}

func (d *desk) Setup(earlier optimizer.Attempt) string {
	defer review.KeepGoal(d.rig.Optimizer, earlier)()
	return d.rig.Setup()
}

func (d *desk) Regate(ctx context.Context, base prompts.Version, earlier optimizer.Attempt) (optimizer.Outcome, error) {
	return d.regate(ctx, base, earlier, new(*review.Run))
}

func (d *desk) regate(ctx context.Context, base prompts.Version, earlier optimizer.Attempt, report **review.Run) (optimizer.Outcome, error) {
	target, err := d.rig.find(earlier.Target)
	if err != nil || target.ID != earlier.Target {
		return optimizer.Outcome{}, badinput.Errorf("%s is not among the evals that it would be merged with; if it is new, commit and push it first", earlier.Target)
	}
	defer review.KeepGoal(d.rig.Optimizer, earlier)()
	return d.search(ctx, base, target, report, func() (optimizer.Outcome, error) { return d.rig.Regate(ctx, base, target, earlier) })
}

func (d *desk) Check(ctx context.Context, base, changed prompts.Version) (out optimizer.Outcome, err error) {
	d.app.err.Note("The edits now go through the gate together, against the base.")
	if err := d.rig.verify(ctx, base, ""); err != nil {
		return out, err
	}
	release, err := d.project.store.Lock("check of " + changed.ID + " on " + base.ID + " with " + d.rig.Model)
	if err != nil {
		return out, err
	}
	defer release()
	_, err = narrate(ctx, d.project, d.rig, func(*terminal.Narrator) (_ optimizer.Outcome, err error) {
		out, err = d.rig.Check(ctx, base, d.rig.Evals, changed)
		return out, err
	})
	return out, err
}

// search does a run that may end in a proposal, and leaves its report, if it has one.
func (d *desk) search(ctx context.Context, base prompts.Version, target suite.Eval, report **review.Run, run func() (optimizer.Outcome, error)) (out optimizer.Outcome, err error) {
	r, err := search(ctx, d.project, d.rig, base, target, d.yes, func() (_ optimizer.Outcome, err error) {
		out, err = run()
		return out, err
	})
	if r.ID != "" {
		*report = &r
	}
	return out, err
}

func (d *desk) showRun() {
	if d.report != nil {
		d.app.out.Run(*d.report)
		fmt.Println()
	}
}

// fail keeps a proposal in sight when what followed it went wrong.
func (d *desk) fail(err error) error {
	if d.report == nil {
		return err
	}
	return d.app.conclude(*d.report, err)
}
