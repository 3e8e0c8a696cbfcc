package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
)

func (a *app) reportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "report [run]",
		Short: "Write a run with its evidence as one HTML file",
		Long: `Writes a run, by default the latest, as one HTML file that needs no server and no
network. It holds transcripts, so share it as you would the evals themselves.`,
		Example:           "  promptopt report\n  promptopt report r52be07a -o report.html",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := a.open()
			if err != nil {
				return err
			}
			id, err := p.runID(strings.Join(args, ""))
			if err != nil {
				return err
			}
			html, err := p.pages().Report(id)
			if err != nil {
				return err
			}
			if output == "" {
				output = "promptopt-" + id + ".html"
			}
			path := a.path(output)
			if err := a.writeOutput(output, html, ".html", ".htm"); err != nil {
				return badinput.Errorf("cannot write the report: %w", err)
			}
			return a.print(map[string]string{"run": id, "wrote": path}, func() {
				a.out.Done("Wrote the report of run "+id+" to "+path+"; open it in a browser", nil)
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` (default promptopt-RUN.html)")
	return cmd
}

// runID returns the whole id of the run that a prefix names, or of the latest for "".
func (p *project) runID(prefix string) (string, error) {
	if prefix != "" {
		r, err := p.store.Run(prefix)
		return r.ID, err
	}
	runs, err := p.store.Runs(1)
	if err != nil {
		return "", err
	}
	if len(runs) == 0 {
		return "", badinput.Errorf("there has been no run yet; `promptopt run` measures the evals")
	}
	return runs[0].ID, nil
}
