package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
)

func (a *app) revertCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "revert [version]",
		Short: "Take a version's change out of the prompt's files",
		Long: `Undoes the change that a version made, by default the current one, and keeps
later changes. With --to, it writes an earlier version whole. The text that it
replaces stays in the lineage. No trial is made: check gates the result.`,
		Example:           "  promptopt revert\n  promptopt revert 3f9a1c\n  promptopt revert --to 07be42",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		RunE:              func(_ *cobra.Command, args []string) error { return a.revert(strings.Join(args, ""), to) },
	}
	cmd.Flags().StringVar(&to, "to", "", "go back to the whole text of `VERSION`")
	_ = cmd.RegisterFlagCompletionFunc("to", a.completeVersions) // fails only for an unknown flag
	return cmd
}

func (a *app) revert(name, to string) error {
	if a.flags.Changed("to") && (name != "" || to == "") {
		return badinput.Errorf("name either a version to undo or, with --to, one to go back to")
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	current, err := p.prompt()
	if err != nil {
		return err
	}
	if err := p.store.Observe(current, time.Now()); err != nil {
		return err
	}
	id, err := p.versionID(cmp.Or(to, name, "current"))
	if err != nil {
		return err
	}
	node, err := p.store.Version(id)
	if err != nil {
		return err
	}
	var next prompts.Version
	if to != "" {
		next, err = p.restorable(node)
	} else {
		next, err = p.without(current, node)
	}
	if err != nil {
		return err
	}
	if _, err := p.source.Render(p.cfg.Dir, next); err != nil {
		return badinput.Errorf("%s does not fit the prompt's files: %w", next.ID, err)
	}
	if err := p.store.Write(optimizer.Entry{Versions: []optimizer.Node{{Version: next, Parent: current.ID, At: time.Now()}}}); err != nil {
		return err
	}
	files, err := p.write(current.ID, next.ID)
	if err != nil {
		return err
	}
	return a.reverted(review.DiffOf(current, next), files)
}

// restorable keeps revert from being a way round the gate.
func (p *project) restorable(node optimizer.Node) (prompts.Version, error) {
	v, err := review.LoadVersion(p.store, node.ID)
	if err == nil && v.State != review.ByHand && v.State != review.Applied && v.State != review.AppliedUnproven {
		err = badinput.Errorf("%s is a candidate that was never in the prompt's files, so there is no going back to it; `apply` writes proposals", v.ID)
	}
	return node.Version, err
}

func (p *project) without(current prompts.Version, node optimizer.Node) (prompts.Version, error) {
	if node.Parent == "" {
		return prompts.Version{}, badinput.Errorf("%s is a first version, so it has no change to undo; `revert --to` goes back to a version's whole text", node.ID)
	}
	parent, err := p.store.Version(node.Parent)
	if err != nil {
		return prompts.Version{}, err
	}
	next, err := review.Undo(current, parent.Version, node.Version)
	if err != nil {
		return next, badinput.Errorf("%w; edit it by hand, or drop all later changes too with `revert --to %s`", err, parent.ID)
	}
	return next, nil
}

func (a *app) reverted(d review.Diff, files []string) error {
	summary := fmt.Sprintf("Reverted %s to %s", strings.Join(files, ", "), d.To)
	next := []review.Step{a.step("Undo this", "revert", "--to", d.From)}
	if len(files) == 0 {
		summary, next = fmt.Sprintf("The prompt is %s already", d.To), nil
	}
	return a.print(struct {
		Summary string        `json:"summary"`
		Applied []string      `json:"applied,omitempty"`
		Diff    review.Diff   `json:"diff"`
		Next    []review.Step `json:"next,omitempty"`
	}{summary, files, d, next}, func() {
		if len(files) > 0 {
			a.out.Diff(d)
			fmt.Println()
		}
		a.out.Done(summary, next)
	})
}
