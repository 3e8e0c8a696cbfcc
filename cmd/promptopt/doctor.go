package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/sandbox"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// An examination looks at one part of a setup, and reports each finding as it
// is made. It reports nothing about a part that the config does not use.
type examination func(ctx context.Context, cfg *configs.Config, report func(review.Finding))

var examinations = []examination{examinePrompt, examineEvals, examineStore, examineSuites, examineModels, examineJudge, examineProgram, examineSandbox, examineGit, examineForge}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "doctor",
		Short:             "Check the config, evals, store and models, and say how to mend each",
		Long:              "Checks all that a fix needs. It makes a few small calls to each model.",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context()) },
	}
}

func (a *app) doctor(ctx context.Context) error {
	var findings []review.Finding
	report := func(f review.Finding) {
		f.Detail = a.redact(f.Detail)
		if findings = append(findings, f); !a.json && ctx.Err() == nil {
			a.out.Finding(f)
		}
	}
	var cfg *configs.Config
	path, err := configs.Find(a.dir)
	if err == nil {
		cfg, err = a.loadConfig(path)
	}
	if report(finding("config", path, err)); err == nil {
		for _, examine := range examinations {
			examine(ctx, cfg, report)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	well := !slices.ContainsFunc(findings, func(f review.Finding) bool { return f.Health == review.Broken })
	if err := a.print(map[string]any{"ok": well, "findings": findings}, func() {}); err != nil || well {
		return err
	}
	return statusError(negative)
}

// finding is well unless there is an error, which itself says how to mend it.
func finding(name, detail string, err error) review.Finding {
	if err != nil {
		return review.Finding{Name: name, Health: review.Broken, Detail: err.Error()}
	}
	return review.Finding{Name: name, Health: review.Well, Detail: detail}
}

func examinePrompt(_ context.Context, cfg *configs.Config, report func(review.Finding)) {
	p := newProject(cfg, nil)
	v, err := p.prompt()
	report(finding("prompt", fmt.Sprintf("%s, version %s", strings.Join(p.source.Files(), ", "), v.ID), err))
}

func examineEvals(_ context.Context, cfg *configs.Config, report func(review.Finding)) {
	canned := *cfg
	canned.Agent.Execute = false // the sandbox has an examination of its own
	r, err := newProject(&canned, nil).rig()
	if err != nil {
		report(finding("evals", "", err))
		return
	}
	evals, _ := r.choose(nil)
	f := finding("evals", review.Count(len(evals), "eval")+", "+review.Count(len(r.Evals)-len(evals), "holdout"), nil)
	if len(evals) == 1 && !cfg.Gate.Unguarded {
		f.Health, f.Mend = review.Warning, "A fix needs other evals to guard its edit: add some, or set gate.allow_unguarded: true."
	}
	report(f)
}

func examineStore(_ context.Context, cfg *configs.Config, report func(review.Finding)) {
	dir := filepath.Join(cfg.Dir, stateDir)
	s, err := store.Open(dir)
	if err == nil {
		err = s.Verify()
	}
	report(finding("store", dir, err))
}

func examineModels(ctx context.Context, cfg *configs.Config, report func(review.Finding)) {
	var seen []string
	examine := func(role string, e llm.Endpoint, callsTools bool) {
		key := e.Identity() + e.BaseURL + " " + e.APIKeyEnv
		if e.Model == "" || slices.Contains(seen, key) {
			return
		}
		seen = append(seen, key)
		e.Retries = new(1)
		started := time.Now()
		client, err := llm.New(e)
		if err == nil {
			err = client.Probe(ctx)
		}
		report(finding(role, fmt.Sprintf("%s answered in %s", e.Model, review.Duration(time.Since(started))), err))
		if err != nil || !callsTools {
			return
		}
		f := finding("tools", e.Model+" calls tools and takes their results", client.ProbeTools(ctx))
		if f.Health == review.Broken && cfg.Agent.Tools.IsEmpty() {
			f.Health, f.Mend = review.Warning, "The config lists no tools, so this matters only to evals that have files."
		}
		report(f)
	}
	if cfg.Agent.External == nil { // a program may speak another protocol
		examine("agent", cfg.Agent.Endpoint, true)
		for _, e := range cfg.Models {
			examine("model", e, true)
		}
	}
	examine("rewriter", cfg.Rewriter, false)
	examine("judge", cfg.Judge, false)
}

func examineSandbox(_ context.Context, cfg *configs.Config, report func(review.Finding)) {
	if !cfg.Agent.Execute {
		return
	}
	_, err := sandbox.New(cfg.Dir)
	f := finding("sandbox", "commands run without a network", err)
	if err != nil {
		f.Mend = "Or turn agent.execute off, and give run_command canned results."
	}
	report(f)
}

func examineGit(ctx context.Context, cfg *configs.Config, report func(review.Finding)) {
	repo, err := git.Open(ctx, cfg.Dir)
	f := finding("git", repo.Root, err)
	if err != nil {
		f.Health, f.Mend = review.Warning, "run and fix work without it. For check, keep the project in a git repository."
	}
	report(f)
}
