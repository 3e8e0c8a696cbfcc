package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
)

type checkFlags struct{ base, model, markdown, junit string }

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Put your own change to the prompt, code, tools or model through the gate",
		Long: `Compares the work tree with a base commit, with every eval as a guard. The change
supplies the prompt, the agent's code, its tools, models and settings. The evals
and the gate's settings are the base's, so a change cannot loosen its own test.
One that names another endpoint or key is not run, and ends with status 3.`,
		Example:           "  promptopt check\n  promptopt check --base origin/main --markdown check.md --junit check.xml\n  promptopt check --model a-newer-model",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{resumes: "yes"},
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.check(cmd.Context(), f) },
	}
	cmd.Flags().StringVar(&f.base, "base", "", "compare with the commit `REF` (default: HEAD or, with --model, the work tree)")
	cmd.Flags().StringVar(&f.model, "model", "", "run the change on the model `NAME`, at the base's endpoint")
	cmd.Flags().StringVar(&f.markdown, "markdown", "", "also write the report to `FILE` as Markdown")
	cmd.Flags().StringVar(&f.junit, "junit", "", "also write the report to `FILE` as JUnit XML")
	rigorFlag(cmd)
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) check(ctx context.Context, f checkFlags) error {
	// The files are written first too: a path that is wrong then costs no
	// trial, and an earlier report never stands for a check that was killed.
	stopped := review.Run{Kind: optimizer.KindCheck, Ending: optimizer.Stopped, Summary: "Stopped before its end"}
	if err := a.writeReports(stopped, f); err != nil {
		return badinput.Mark(err)
	}
	report, err := a.gateChange(ctx, f)
	written := report
	if err != nil {
		written = stopped
		written.Why = a.redact(err.Error())
	}
	return a.conclude(report, errors.Join(err, a.writeReports(written, f)))
}

func (a *app) gateChange(ctx context.Context, f checkFlags) (review.Run, error) {
	work, err := a.open()
	if err != nil {
		return review.Run{}, err
	}
	c := &change{}
	defer c.close()
	if err := a.loadChange(ctx, c, work, f); err != nil {
		return review.Run{}, err
	}
	if len(c.evals) == 0 {
		return a.unchanged(c, f), nil
	}
	release, err := work.store.Lock("check of " + c.after.ID + " on " + c.before.ID + " with " + c.changed.Model)
	if err != nil {
		return review.Run{}, err
	}
	defer release()
	// Only the base must be shown to run in its copy: a changed side that read the work tree would read the right files.
	others := slices.DeleteFunc([]*rig{c.old, c.ownTests}, func(r *rig) bool { return r == nil })
	if err := cmp.Or(badinput.Mark(errors.Join(c.changed.unusable...)), c.old.verify(ctx, c.before, "")); err != nil {
		return review.Run{}, err
	}
	report, err := narrate(ctx, work, c.changed, func(*terminal.Narrator) (optimizer.Outcome, error) {
		return c.changed.CheckPairs(ctx, c.before, c.oldEvals, c.after, c.evals)
	}, others...)
	report.Notes = append(report.Notes, c.notes...)
	if err == nil && report.Ending == optimizer.Regressed && report.Candidate.Culprit != "" {
		report.Next, err = a.toRead(work, report.Candidate)
	}
	return report, err
}

// unchanged reports on a change that holds nothing for the gate.
func (a *app) unchanged(c *change, f checkFlags) review.Run {
	r := review.Run{Kind: optimizer.KindCheck, Base: c.before.ID, Model: c.changed.Model, Ending: optimizer.Held, Notes: c.notes, Started: time.Now()}
	r.Summary = "Nothing to check: the files and settings that decide a trial are as in " + cmp.Or(c.ref, "the config")
	if f.base == "" && f.model == "" {
		r.Next = append(r.Next, a.step("Check the last commit", "check", "--base", "HEAD~1"))
	}
	return r
}

func (a *app) writeReports(r review.Run, f checkFlags) error {
	if f.markdown != "" {
		if err := a.writeOutput(f.markdown, []byte(r.Markdown()), ".md"); err != nil {
			return err
		}
	}
	if f.junit == "" {
		return nil
	}
	xml, err := r.JUnit()
	if err != nil {
		return err
	}
	return a.writeOutput(f.junit, xml, ".xml")
}
