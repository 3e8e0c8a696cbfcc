package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review/web"
)

func (a *app) serveCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Show the trends, the lineage and the evidence as web pages",
		Long: `Serves the store as read-only web pages, until it is interrupted. They follow
changes to the prompt, the config, the evals and open pull requests. To listen
where other machines can reach it, set ` + web.TokenEnv + `, which a browser
then asks for as the password.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLineage(func(ctx context.Context, p *project.Project, _ []string) error {
			server, err := web.Listen(address, os.Getenv(web.TokenEnv))
			if err != nil {
				return badinput.Mark(err)
			}
			defer server.Close()
			if err := a.print(map[string]string{"url": server.URL()}, func() { fmt.Println(server.URL()) }); err != nil {
				return err
			}
			a.err.Note("Open that address in a browser. Ctrl-C stops the server.")
			return server.Serve(ctx, p.Follow(ctx, project.WorkTree))
		}),
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:7447", "listen at `HOST:PORT`; port 0 takes any free one")
	return cmd
}
