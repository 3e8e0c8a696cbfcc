package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/optimizer/rewriter"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
	"github.com/promptopt/promptopt/suite/native"
)

// A project is a config with the files beside it, which may be a scratch
// checkout, and the store that its runs go to. This file holds all the wiring
// from a config to an optimizer.
type project struct {
	cfg    *configs.Config
	source *prompts.Source
	store  *store.Store
	bench
}

func newProject(cfg *configs.Config, s *store.Store) *project {
	specs := make([]prompts.Spec, len(cfg.Prompt))
	for i, spec := range cfg.Prompt {
		specs[i] = prompts.Spec(spec)
	}
	return &project{cfg: cfg, source: prompts.NewSource(specs), store: s}
}

// prompt returns the version that the project's files hold.
func (p *project) prompt() (prompts.Version, error) {
	v, err := p.source.Read(p.cfg.Dir)
	return v, badinput.Mark(cmp.Or(err, p.checkNoCredential(v)))
}

// A rig is an optimizer with the suites that it runs. Until it is started it
// has no pool and needs no key, which is enough to estimate a fix or to
// compare setups.
type rig struct {
	*optimizer.Optimizer
	cfg     *configs.Config
	home    string // the project's
	secrets *redact.Redactor
	// unusable holds the reasons why some of its models cannot be called.
	unusable []error
	// commands are those of the suites that run in the scratch copies of shop.
	commands []*command.Suite
	shop     *command.CopyPool
}

// rig loads and checks the project's evals, without calling a model.
func (p *project) rig() (*rig, error) {
	c := p.cfg
	r := &rig{cfg: c, home: p.home, secrets: p.secrets(), Optimizer: &optimizer.Optimizer{
		Journal:     p.store,
		Gate:        gate.Settings(c.Gate),
		Budget:      optimizer.Budget{Attempts: c.Budget.Attempts, Trials: c.Budget.Trials, Tokens: c.Budget.Tokens, Dollars: c.Budget.Dollars, Time: c.Budget.Time},
		Limits:      rewriter.Limits(c.Edits),
		Concurrency: c.Concurrency,
		Model:       c.Agent.Endpoint.Model,
		Writable:    func(v prompts.Version) error { return cmp.Or(p.checkCandidate(v), p.source.CheckEdit(c.Dir, v)) },
	}}
	// Each source of suites has a line here.
	for _, load := range []func() ([]suite.Suite, error){
		func() ([]suite.Suite, error) { return r.nativeSuites(workshops.ctx) },
		func() ([]suite.Suite, error) { return p.commandSuites(r) },
	} {
		suites, err := load()
		if err != nil {
			return nil, badinput.Mark(err)
		}
		r.Suites = append(r.Suites, suites...)
	}
	if r.Evals = evalsOf(r.Suites); len(r.Evals) == 0 {
		return nil, badinput.Errorf("%s names no evals; add `evals: evals`, and write one in that folder", c.Path)
	}
	return r, nil
}

// nativeSuites returns the config's evals on the agent's model, then on each further one.
func (r *rig) nativeSuites(ctx context.Context) ([]suite.Suite, error) {
	c := r.cfg
	if c.Evals.IsZero() {
		return nil, nil
	}
	saved, _ := newProject(c, nil).prompt() // whoever needs the prompt reports on it
	var suites []suite.Suite
	for i, e := range append([]llm.Endpoint{c.Agent.Endpoint}, c.Models...) {
		o := native.Options{
			Dir: c.Dir, Evals: c.Evals, Tools: c.Agent.Tools, Prompt: saved,
			ModelIdentity: e.Identity(), JudgeIdentity: c.Judge.Identity(),
			MaxSteps: c.Agent.MaxSteps, TimeLimit: c.Agent.TimeLimit, Execute: c.Agent.Execute, Redactor: r.secrets,
		}
		if r.cast(&o, e); o.External != nil {
			code, err := programCode(ctx, c, r.home, o.External)
			if err != nil {
				return nil, err
			}
			o.ModelIdentity += code
		}
		s, err := native.Load(o)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			s = s.On(e.Model)
		}
		suites = append(suites, s)
	}
	return suites, nil
}

// native returns the suites that nativeSuites loaded.
func (r *rig) native() []suite.Suite { return r.Suites[:len(r.Suites)-len(r.commands)] }

func evalsOf(suites []suite.Suite) (evals []suite.Eval) {
	for _, s := range suites {
		evals = append(evals, s.Evals...)
	}
	return evals
}

// model returns an endpoint's client. If there can be none, start says why.
func (r *rig) model(e llm.Endpoint) llm.Model {
	client, err := llm.New(e)
	if err != nil && !slices.ContainsFunc(r.unusable, func(other error) bool { return other.Error() == err.Error() }) {
		r.unusable = append(r.unusable, err)
	}
	return client
}

// uncounted reports a suite whose calls to a model promptopt does not see.
func (r *rig) uncounted() bool {
	return slices.ContainsFunc(r.cfg.Suites, func(s configs.Suite) bool { return !s.Proxy })
}

var errNoRewriter = errors.New("no model is named to write edits; add `rewriter: MODEL` to the config")

// withRewriter gives the rig the rewriter that a fix needs.
func (r *rig) withRewriter() *rewriter.Rewriter {
	if r.cfg.Rewriter.Model == "" {
		r.unusable = append(r.unusable, errNoRewriter)
		return nil
	}
	w := rewriter.New(r.discreet(r.model(r.cfg.Rewriter)))
	r.Rewriter = w
	return w
}

// start gives the optimizer a pool, which also serves the suites of others.
func (r *rig) start(ctx context.Context, others ...*rig) (stop func(), err error) {
	var suites []suite.Suite
	for _, each := range append(others, r) {
		if err := errors.Join(each.unusable...); err != nil {
			return nil, badinput.Mark(err)
		}
		suites = append(suites, each.Suites...)
	}
	pool := suite.NewPool(ctx, r.Concurrency, r.secrets.String, suites...)
	r.Pool = pool
	return func() { pool.Close(); r.dropCopies() }, nil
}

// load returns what most commands begin with: the prompt and a rig.
func (p *project) load() (prompts.Version, *rig, error) {
	v, err := p.prompt()
	if err != nil {
		return v, nil, err
	}
	r, err := p.rig()
	return v, r, err
}

// lockFix lets one process at a time search from a base for a target, since
// each spends the same risk.
func (p *project) lockFix(base prompts.Version, target suite.Eval) (release func(), err error) {
	return p.store.Lock("fix of " + target.ID + " on " + base.ID)
}
