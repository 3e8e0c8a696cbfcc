package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/project/starter"
	"github.com/promptopt/promptopt/review"
)

func (a *app) initCommand() *cobra.Command {
	var o starter.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a config and first evals",
		Long: `Writes promptopt.yaml for the prompt and the tests that the project has. One
without tests also gets two evals and, if it has none, a prompt. It never
overwrites a file.`,
		Example:           "  promptopt init\n  promptopt init --prompt agent.py\n  promptopt init --model qwen3 --base-url http://127.0.0.1:11434/v1",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.initialise(o) },
	}
	cmd.Flags().StringVar(&o.Model, "model", "gpt-4.1-mini", "the `NAME` of the agent's model or, with a suite, the rewriter's")
	cmd.Flags().StringVar(&o.BaseURL, "base-url", "", "the `URL` that serves it (default: OPENAI_BASE_URL, then OpenAI)")
	cmd.Flags().StringVar(&o.Prompt, "prompt", "", "the `FILE` that holds your prompt")
	cmd.Flags().BoolVar(&o.Examples, "starter", false, "write first evals even if the project has tests")
	return cmd
}
func (a *app) initialise(o starter.Options) error {
	r, err := starter.Write(a.dir, o)
	if err != nil {
		return err
	}
	uses := "on " + o.Model
	if r.Runner != "" {
		uses = "and your " + r.Runner + " suite"
		a.err.Note(r.Note)
	}
	next := []review.Step{a.step("Check the set-up", "doctor"), a.step("Measure the evals", "run")}
	return a.print(map[string]any{"wrote": r.Wrote, "prompt": r.Prompt, "next": next}, func() {
		a.out.Done(fmt.Sprintf("Wrote %s, for the prompt in %s %s", strings.Join(r.Wrote, ", "), r.Prompt, uses), next)
	})
}
