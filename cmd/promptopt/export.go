package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/project"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export",
		Short:             "Write all that the store holds as JSON Lines",
		Example:           `  promptopt export | jq -c 'select(.type == "attempt") | .data'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inProject(func(_ context.Context, p *project.Project, _ []string) error {
			return p.Store.Export(os.Stdout)
		}),
	}
}
