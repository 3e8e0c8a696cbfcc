package main

import (
	"os"

	"github.com/spf13/cobra"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export",
		Short:             "Write all that the store holds as JSON Lines",
		Example:           `  promptopt export | jq -c 'select(.type == "attempt") | .data'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			p, err := a.open()
			if err != nil {
				return err
			}
			return p.store.Export(os.Stdout)
		},
	}
}
