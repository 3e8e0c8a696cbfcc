package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
)

func (a *app) applyCommand() *cobra.Command {
	var unproven, yes bool
	cmd := &cobra.Command{
		Use:   "apply [proposal]",
		Short: "Write a proposal to the prompt's files",
		Long: `Writes a proposal, by default the latest, to the prompt's files. If the prompt,
evals, model or gate settings have changed since it was accepted, its edit goes
through the gate again first. A rejected candidate is never applied.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		Annotations:       map[string]string{resumes: "yes"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.apply(cmd.Context(), strings.Join(args, ""), unproven, yes)
		},
	}
	cmd.Flags().BoolVar(&unproven, "unproven", false, "allow a candidate that the gate left undecided")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask before a costly run")
	rigorFlag(cmd)
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) apply(ctx context.Context, id string, unproven, yes bool) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	proposal, err := p.proposal(id, unproven)
	if err != nil {
		return err
	}
	current, r, err := p.load()
	if err != nil {
		return err
	}
	review.KeepGoal(r.Optimizer, proposal)
	changed := "The prompt has"
	switch {
	case current.ID == proposal.Candidate:
		return a.applied(p, proposal, nil)
	case current.ID != proposal.Base:
	case proposal.Report.Verdict == gate.Accepted && proposal.Setup != r.Setup():
		changed = "The evals, the model or the gate's settings have"
	default:
		files, err := p.write(current.ID, proposal.Candidate)
		if err != nil {
			return err
		}
		return a.applied(p, proposal, files)
	}
	target, err := r.find(proposal.Target)
	if err != nil || target.ID != proposal.Target {
		return badinput.Errorf("%s fixed %s, which is no longer an eval, so it cannot be gated again", proposal.Candidate, proposal.Target)
	}
	a.err.Note(fmt.Sprintf("%s changed since %s was proposed, so its edit goes through the gate again.", changed, proposal.Candidate))
	return a.search(ctx, p, r, current, target, fixFlags{apply: true, yes: yes}, func() (optimizer.Outcome, error) {
		return r.Regate(ctx, current, target, proposal)
	})
}

// applied reports on a proposal that was written without new trials.
func (a *app) applied(p *project, proposal optimizer.Attempt, files []string) error {
	c, err := review.LoadCandidate(p.store, proposal)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("Applied %s to %s", c.ID, strings.Join(files, ", "))
	if len(files) == 0 {
		summary = fmt.Sprintf("The prompt is %s already", c.ID)
	} else if c.Verdict != gate.Accepted {
		summary += ", unproven"
	}
	next := a.afterApply()
	return a.print(struct {
		Summary   string            `json:"summary"`
		Applied   []string          `json:"applied,omitempty"`
		Candidate *review.Candidate `json:"candidate"`
		Next      []review.Step     `json:"next"`
	}{summary, files, c, next}, func() {
		if len(files) > 0 {
			a.out.Diff(c.Diff)
			fmt.Println()
		}
		a.out.Done(summary, next)
	})
}

func (a *app) afterApply() []review.Step {
	return []review.Step{a.step("See how the evals stand", "history"), a.step("See the lineage", "log")}
}

// proposal returns the last word of the gate on the candidate that id names, or
// on the latest one, unless that forbids applying it.
func (p *project) proposal(id string, unproven bool) (none optimizer.Attempt, err error) {
	if id == "" {
		if id, err = p.latestCandidate(unproven); err != nil {
			return none, err
		}
	}
	v, err := p.store.Version(id)
	if err != nil {
		return none, err
	}
	switch last, err := review.Verdict(p.store, v.ID); {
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

func (p *project) latestCandidate(unproven bool) (string, error) {
	if unproven {
		runs, err := p.store.Runs(0)
		if err != nil {
			return "", err
		}
		for _, r := range runs {
			if r.Kind == optimizer.KindFix && r.Candidate != "" {
				return r.Candidate, nil
			}
		}
	}
	proposals, err := p.store.Proposals(1)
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
func (p *project) write(base, id string) ([]string, error) {
	release, err := p.store.Lock("the prompt")
	if err != nil {
		return nil, err
	}
	defer release()
	v, err := p.store.Version(id)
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
	if err := p.source.Write(p.cfg.Dir, v.Version); err != nil {
		return nil, err
	}
	return files, p.store.Observe(v.Version, time.Now())
}

func (p *project) changedFiles(from, to prompts.Version) ([]string, error) {
	before, fromErr := p.source.Render(p.cfg.Dir, from)
	after, toErr := p.source.Render(p.cfg.Dir, to)
	maps.DeleteFunc(after, func(name string, content []byte) bool { return slices.Equal(content, before[name]) })
	return slices.Sorted(maps.Keys(after)), errors.Join(fromErr, toErr)
}
