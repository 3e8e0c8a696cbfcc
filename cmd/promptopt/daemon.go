package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/nightly"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/web"
)

func (a *app) daemonCommand() *cobra.Command {
	var atOnce bool
	var listen string
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Run nights on a schedule",
		Long: `Runs nights on daemon.schedule (by default at 03:00) until it is stopped, and
serves /healthz, /metrics and the review pages. It logs to stderr. A night that
was missed or cut short is done at the next start.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.daemon(cmd.Context(), listen, atOnce) },
	}
	cmd.Flags().BoolVar(&atOnce, "now", false, "begin with a night")
	cmd.Flags().StringVar(&listen, "listen", "", "listen at `HOST:PORT` (default: the config's, else 127.0.0.1:8642)")
	concurrencyFlag(cmd)
	return cmd
}

func (a *app) daemon(ctx context.Context, listen string, atOnce bool) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	if err := needBudget(p.cfg); err != nil {
		return err
	}
	// A missing token is better heard of now than at night.
	if _, _, err := a.nightPublisher(ctx, p); err != nil {
		return err
	}
	log := a.logger()
	d := &nightly.Daemon{
		Store: p.store, Log: log,
		Schedule: func() (nightly.Schedule, error) {
			cfg, err := configs.Load(p.cfg.Path, a.flags)
			if err != nil {
				return nightly.Schedule{}, err
			}
			return nightly.Schedule{Name: cfg.Daemon.Schedule + " " + cfg.Daemon.TimeZone, Next: cfg.Daemon.Next}, nil
		},
		Night: func(ctx context.Context) (review.NightReport, error) { return a.night(ctx, logRun(log)) },
	}
	release, err := d.Start()
	if err != nil {
		return err
	}
	defer release()
	server, err := web.Listen(cmp.Or(listen, p.cfg.Daemon.Listen), os.Getenv(web.TokenEnv))
	if err != nil {
		return badinput.Mark(err)
	}
	defer server.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", d.Health)
	mux.Handle("/metrics", d.Metrics())
	mux.Handle("/", p.pages().Handler())

	// A daemon that cannot be watched stops, so that whatever started it notices.
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer cancel()
		served <- server.Serve(ctx, mux)
	}()
	log.Info("listening", "url", server.URL(), "version", version())
	d.Run(ctx, atOnce)
	return <-served
}

// logger writes JSON lines or, on a terminal, key=value pairs.
func (a *app) logger() *slog.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if _, failure := attr.Value.Any().(error); failure || attr.Value.Kind() == slog.KindString {
			attr.Value = slog.StringValue(a.redact(fmt.Sprint(attr.Value)))
		}
		return attr
	}}
	if !a.json && term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

func logRun(log *slog.Logger) func(string) (func(optimizer.Event), func()) {
	return func(doing string) (func(optimizer.Event), func()) {
		log.Info("run started", "doing", doing)
		return func(e optimizer.Event) {
			if a, ok := e.(optimizer.Attempt); ok {
				log.Info("attempt", "run", a.Run, "target", a.Target, "candidate", a.Candidate, "verdict", a.Report.Verdict.String(), "reason", a.Reason)
			}
		}, func() {}
	}
}
