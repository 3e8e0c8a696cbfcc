package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review"
)

func (a *app) revertCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "revert [version]",
		Short: "Take a change out of the prompt's files",
		Long: `Undoes a change, and keeps later ones. With no id it undoes the current change,
and goes one step further back each time. With --to, it writes an earlier version
whole. The text that it replaces stays in the lineage. No trial is made: check
gates the result.`,
		Example:           "  promptopt revert\n  promptopt revert 3f9a1c\n  promptopt revert --to 07be42",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeVersions,
		RunE: a.inProject(func(_ context.Context, p *project.Project, args []string) error {
			name := strings.Join(args, "")
			if a.flags.Changed("to") && (name != "" || to == "") {
				return badinput.Errorf("name either a version to undo or, with --to, one to go back to")
			}
			r, err := p.Revert(name, to)
			if err != nil {
				return err
			}
			return a.reverted(r)
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "go back to the whole text of `VERSION`")
	_ = cmd.RegisterFlagCompletionFunc("to", a.completeVersions) // fails only for an unknown flag
	return cmd
}

func (a *app) reverted(r project.Reversal) error {
	d, files := r.Diff, r.Files
	summary := fmt.Sprintf("Reverted %s to %s", strings.Join(files, ", "), r.ID)
	next := []review.Step{a.step("Undo this", "revert", "--to", r.From)}
	if len(files) == 0 {
		summary, next = fmt.Sprintf("The prompt is %s already", r.From), nil
	}
	return a.print(struct {
		Summary string        `json:"summary"`
		ID      string        `json:"id,omitempty"`
		Applied []string      `json:"applied,omitempty"`
		Diff    review.Diff   `json:"diff"`
		Next    []review.Step `json:"next,omitempty"`
	}{summary, r.ID, files, d, next}, func() {
		if len(files) > 0 {
			a.out.Diff(d)
			fmt.Println()
		}
		a.out.Done(summary, next)
	})
}
