package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/agent"
	"github.com/promptopt/promptopt/suite/command"
	"github.com/promptopt/promptopt/suite/external"
	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/proxy"
	"github.com/promptopt/promptopt/suite/scratch"
)

// externalAgent returns the config's program on an endpoint. Beside an error it cannot play.
func externalAgent(c *configs.Config, home string, e llm.Endpoint) (*external.Agent, error) {
	p, x := newProject(c, nil), c.Agent.External
	saved, _ := p.prompt() // whoever needs the prompt reports on it
	return external.New(external.Options{
		Dir: c.Dir, Home: home, Preset: x.Preset, Command: x.Command, Env: x.Env, Reads: x.Reads, Sandbox: x.Sandbox,
		Endpoint: e, Source: p.source, Saved: saved, MaxSteps: c.Agent.MaxSteps, TimeLimit: c.Agent.TimeLimit, Redactor: p.secrets(),
	})
}

// cast gives some evals their config, their agent and their judge. If one cannot be had, start says why.
func (r *rig) cast(o *native.Options, e llm.Endpoint) {
	o.Config = filepath.Base(r.cfg.Path)
	o.Vetting = vettingOf(r.cfg.Judge)
	if r.cfg.Agent.External == nil {
		o.Model, o.Judge = r.model(e), r.discreet(r.model(r.cfg.Judge))
		return
	}
	var err error
	if o.External, err = externalAgent(r.cfg, r.home, e); err != nil && len(r.unusable) == 0 {
		r.unusable = append(r.unusable, err)
	}
	// A program needs no model of ours, so only an eval with a rubric misses one.
	if o.Judge, err = llm.New(r.cfg.Judge); err != nil {
		o.Judge = missingJudge{err}
	}
	o.Judge = r.discreet(o.Judge)
}

// recorder returns what leads a suite through the proxy, if it asks for that.
func (r *rig) recorder(s command.Settings) command.Wrapper {
	if !s.Proxy {
		return nil
	}
	saved, _ := newProject(r.cfg, nil).prompt() // whoever needs the prompt reports on it
	p, err := proxy.New(r.cfg.Agent.Endpoint, proxy.AnyMaker, saved)
	if err != nil {
		err = fmt.Errorf("%s: %w", s.Where, err)
		r.unusable = append(r.unusable, err)
		return func(context.Context, scratch.Env, prompts.Version, []string) ([]string, func([]suite.Result) error, error) {
			return nil, nil, err
		}
	}
	return command.Through(p, s)
}

type missingJudge struct{ why error }

func (j missingJudge) Complete(context.Context, llm.Request) (llm.Reply, error) {
	return llm.Reply{}, fmt.Errorf("%w: %w", llm.ErrFatal, errNoJudge(j.why))
}

// examineProgram has an external agent answer one question, as in a trial.
func examineProgram(ctx context.Context, cfg *configs.Config, report func(review.Finding)) {
	if cfg.Agent.External == nil {
		return
	}
	a, err := externalAgent(cfg, "", cfg.Agent.Endpoint)
	if err != nil {
		report(finding("agent", "", err))
		return
	}
	f := finding("sandbox", "the agent reaches its workspace and its model, and nothing else", nil)
	if !a.Sandboxed() {
		f.Health, f.Detail = review.Warning, "the agent can reach your files and the network"
		f.Mend = "On Linux, install bubblewrap and leave agent.sandbox unset."
	}
	report(f)
	play, err := greet(ctx, cfg, a)
	if err == nil && play.Failure != "" {
		err = errors.New(strings.TrimSpace(play.Failure + "\n" + play.Output))
	}
	f = finding("agent", "the prompt reached the model, in "+review.Count(play.Usage.Calls, "call"), err)
	if play.Failure != "" && a.Sandboxed() {
		f.Mend = "If it misses a file or a variable, list that under agent.reads or agent.env."
	}
	report(f)
}

func greet(ctx context.Context, cfg *configs.Config, a *external.Agent) (agent.Play, error) {
	v, err := newProject(cfg, nil).prompt()
	if err != nil {
		return agent.Play{}, err
	}
	files, err := a.Files(v, nil)
	if err != nil {
		return agent.Play{}, err
	}
	workspace, err := agent.OnDisk(files)
	if err != nil {
		return agent.Play{}, err
	}
	defer workspace.Close()
	return a.Play(ctx, external.Scenario{
		Prompt: v, Input: "Say hello, and do nothing else.", Workspace: workspace, Settled: func([]llm.Message) bool { return true },
	})
}
