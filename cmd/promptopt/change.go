package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

// A change is the two sides of a check.
type change struct {
	// ref is empty when the base is the work tree itself.
	ref           string
	before, after prompts.Version
	old, changed  *rig
	// notes say what else differs, and what of that was ignored.
	notes []string
	// untested are the files of the team's own code that differ from the base's.
	untested []string
}

// loadChange uses scratch, which must outlast the change, for the base's files.
func (a *app) loadChange(ctx context.Context, work *project, scratch string, f checkFlags) (c change, err error) {
	base := work
	if f.base != "" || f.model == "" {
		c.ref = cmp.Or(f.base, "HEAD")
		if base, err = a.exportBase(ctx, work, c.ref, scratch); err != nil {
			return c, err
		}
	}
	if c.before, c.old, err = base.load(); err != nil {
		return c, fmt.Errorf("in %s: %w", cmp.Or(c.ref, "the work tree"), err)
	}
	if c.after, err = work.prompt(); err != nil {
		return c, err
	}
	tested := adopt(*base.cfg, work.cfg)
	ignored := ignoredSettings(&tested, work.cfg)
	tested.Agent.Endpoint.Model = cmp.Or(strings.TrimSpace(f.model), tested.Agent.Endpoint.Model)
	ofSuites, err := ignoredSuites(base, work, tested.Agent.Endpoint.Model)
	if err != nil {
		return c, err
	}
	ignored = append(ignored, ofSuites...)
	if c.untested, err = untestedFiles(base, work, scratch); err != nil {
		return c, err
	}

	// The work tree's own evals are never run. They are loaded to be compared,
	// and so that a mistake in its tools is reported at its own line.
	own := tested
	own.Dir, own.Evals, own.Agent.Tools = work.cfg.Dir, work.cfg.Evals, work.cfg.Agent.Tools
	theirs, err := base.under(&own).rig()
	if err != nil {
		return c, err
	}
	if base != work {
		if tested.Agent.Tools, err = graftTools(base.cfg, work.cfg, scratch); err != nil {
			return c, badInput(err)
		}
	}
	if c.changed, err = base.under(&tested).rig(); err != nil {
		return c, fmt.Errorf("the evals of %s do not fit the changed tools: %w", c.ref, err)
	}
	c.describe(base.cfg, &tested, append(ignored, ignoredEvals(c.changed.Evals, theirs.Evals)...))
	return c, nil
}

// exportBase returns the project as a commit has it.
func (a *app) exportBase(ctx context.Context, work *project, ref, scratch string) (*project, error) {
	repo, err := git.Open(ctx, work.cfg.Dir)
	if err != nil {
		return nil, badInputf("check compares with a commit, unless only --model is given: %w", err)
	}
	commit, err := repo.Commit(ctx, ref)
	if err != nil {
		return nil, badInput(err)
	}
	for _, name := range work.source.Files() {
		if !repo.Holds(filepath.Join(work.cfg.Dir, name)) {
			return nil, badInputf("the prompt's file %s is missing, or is no file of this work tree; check does not let a change read any other", name)
		}
	}
	if err := repo.Export(ctx, commit, scratch); err != nil {
		return nil, err
	}
	dir := filepath.Join(scratch, repo.Prefix)
	path, err := configs.Find(dir)
	if err != nil || filepath.Dir(path) != dir {
		return nil, badInputf("%s has no %s, and check takes its evals and endpoints from there; commit the config first", ref, filepath.Join(repo.Prefix, configs.FileName))
	}
	cfg, err := a.loadConfig(path)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", ref, err)
	}
	base := newProject(cfg, work.store)
	base.home = work.cfg.Dir
	return base, nil
}

// adopt returns the base's config with all that a change may set, tools aside.
func adopt(base configs.Config, work *configs.Config) configs.Config {
	sampled := func(e, from llm.Endpoint) llm.Endpoint {
		e.Model, e.Temperature, e.TopP, e.MaxTokens, e.ReasoningEffort = from.Model, from.Temperature, from.TopP, from.MaxTokens, from.ReasoningEffort
		return e
	}
	base.Prompt, base.Models = work.Prompt, slices.Clone(base.Models)
	base.Agent.Endpoint = sampled(base.Agent.Endpoint, work.Agent.Endpoint)
	for i, e := range base.Models {
		if j := slices.IndexFunc(work.Models, func(w llm.Endpoint) bool { return w.Model == e.Model }); j >= 0 {
			base.Models[i] = sampled(e, work.Models[j])
		}
	}
	return base
}

// ignoredSettings names the settings of the work tree that are not those tested.
func ignoredSettings(tested, work *configs.Config) []string {
	t, w := tested.Agent, work.Agent
	var names []string
	for _, s := range []struct {
		name         string
		tested, work any
	}{
		{"agent.base_url", t.Endpoint.BaseURL, w.Endpoint.BaseURL},
		{"agent.api", t.Endpoint.API, w.Endpoint.API},
		{"agent.api_key_env", t.Endpoint.APIKeyEnv, w.Endpoint.APIKeyEnv},
		{"agent.extra_body", t.Endpoint.ExtraBody, w.Endpoint.ExtraBody},
		{"agent.max_steps", t.MaxSteps, w.MaxSteps},
		{"agent.time_limit", t.TimeLimit, w.TimeLimit},
		{"agent.execute", t.Execute, w.Execute},
		{"models", tested.Models, work.Models},
		{"judge", tested.Judge, ownJudge(tested, work)},
		{"gate", tested.Gate, work.Gate},
		{"budget", tested.Budget, work.Budget},
	} {
		if !reflect.DeepEqual(s.tested, s.work) {
			names = append(names, s.name)
		}
	}
	return names
}

// ownJudge does not count a judge that merely follows the agent as changed.
func ownJudge(tested, work *configs.Config) llm.Endpoint {
	if reflect.DeepEqual(work.Judge, work.Agent.Endpoint) {
		return tested.Judge
	}
	return work.Judge
}

// ignoredEvals names the evals that the work tree adds, alters or drops.
func ignoredEvals(tested, theirs []suite.Eval) []string {
	left := map[string]suite.Eval{}
	for _, e := range theirs {
		left[e.ID] = e
	}
	var names []string
	for _, e := range tested {
		if other := left[e.ID]; other.Fingerprint != e.Fingerprint || other.Critical != e.Critical {
			names = append(names, "eval "+e.ID)
		}
		delete(left, e.ID)
	}
	for _, e := range theirs {
		if _, added := left[e.ID]; added {
			names = append(names, "new eval "+e.ID)
		}
	}
	return names
}

func (c *change) describe(base, tested *configs.Config, ignored []string) {
	note := func(format string, args ...any) { c.notes = append(c.notes, fmt.Sprintf(format, args...)) }
	switch was, now := base.Agent.Endpoint, tested.Agent.Endpoint; {
	case was.Model != now.Model && now.Price != nil:
		note("The model changes from %s to %s; both are counted at the first one's price.", was.Model, now.Model)
	case was.Model != now.Model:
		note("The model changes from %s to %s.", was.Model, now.Model)
	case c.old.Setup() != c.changed.Setup():
		note("The tool schemas or sampling settings differ from those of %s.", c.ref)
	}
	if len(c.untested) > 0 {
		note("Changed, and not tested: %s. Apart from the prompt, your code and tests run as they are in %s.", review.List(c.untested), c.ref)
	}
	if len(ignored) > 0 {
		note("A change cannot alter its own test, so these are as in %s, whatever the work tree says: %s.", c.ref, review.List(ignored))
	}
}
