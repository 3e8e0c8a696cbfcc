package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/project"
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
		RunE: a.inProject(func(ctx context.Context, p *project.Project, args []string) error {
			id, err := p.RunID(strings.Join(args, ""))
			if err != nil {
				return err
			}
			html, err := p.Pages().Report(id)
			if err != nil {
				return err
			}
			output = cmp.Or(output, "promptopt-"+id+".html")
			path := a.path(output)
			if err := a.writeOutput(ctx, output, html, ".html", ".htm"); err != nil {
				return badinput.Errorf("cannot write the report: %w", err)
			}
			return a.print(map[string]string{"run": id, "wrote": path}, func() {
				a.out.Done("Wrote the report of run "+id+" to "+path+"; open it in a browser", nil)
			})
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` (default promptopt-RUN.html)")
	return cmd
}
