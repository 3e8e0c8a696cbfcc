package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
)

// workshops ties scratch copies to the life of the process. Merely loading a
// suite can make one, whether or not a run follows.
var workshops workshopList

type workshopList struct {
	ctx  context.Context // ends the loading of suites at an interrupt
	mu   sync.Mutex
	open []*command.CopyPool
}

func (l *workshopList) add(w *command.CopyPool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, w)
	// A reader that has gone, as after `| head`, must not kill the process before it has ended the suite's.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

func (l *workshopList) close() {
	for _, w := range l.open {
		_ = w.Close() // a later command sweeps up what stays
	}
	l.open = nil
}

// A bench is how a project's own tests are run.
type bench struct {
	// home is the config's folder in the work tree, if the project is another checkout.
	home string
	// passive makes do with the last listing of a suite, and starts no process.
	passive bool
	shop    *command.CopyPool
}

// examined reports that the project is doctor's, which alone loads suites
// without a store. Its table has no room for notes, and a row for the prompt.
func (p *project) examined() bool { return p.store == nil }

func (p *project) workshop() (_ *command.CopyPool, err error) {
	if p.shop != nil {
		return p.shop, nil
	}
	c := p.cfg
	o := command.Options{
		Config: c.Path, Home: p.home, Hooks: command.Hooks(c.Hooks), State: filepath.Join(cmp.Or(p.home, c.Dir), stateDir), Passive: p.passive,
		Hidden: withheld(c), Redactor: p.secrets(),
	}
	if !p.examined() {
		o.Say = terminal.New(os.Stderr).Note
	}
	for _, spec := range c.Prompt {
		o.Prompt = append(o.Prompt, prompts.Spec(spec))
	}
	for _, s := range c.Suites {
		o.Copy = append(o.Copy, s.Copy...)
	}
	shop, err := command.Open(workshops.ctx, o)
	if err == nil {
		p.shop = shop
		workshops.add(shop)
	}
	return p.shop, err
}

// under returns the project with another config, and the same tests.
func (p *project) under(cfg *configs.Config) *project {
	other := newProject(cfg, p.store)
	other.bench = p.bench
	return other
}

// commandSuites loads the config's `suites`, after the rig's other evals.
func (p *project) commandSuites(r *rig) (suites []suite.Suite, err error) {
	if len(p.cfg.Suites) > 0 && p.examined() {
		if _, err := p.prompt(); err != nil {
			return nil, errors.New("a suite's evals cannot be listed until the prompt is mended")
		}
	}
	taken := map[string]bool{}
	for _, s := range r.Suites {
		for _, e := range s.Evals {
			taken[e.ID] = true
		}
	}
	alike := map[string]int{}
	for _, s := range p.cfg.Suites {
		if r.shop, err = p.workshop(); err != nil {
			return nil, err
		}
		if model := p.cfg.Agent.Endpoint.Model; s.ModelEnv != "" && model != "" {
			s.Env = append(slices.Clone(s.Env), s.ModelEnv+"="+model)
		}
		loaded, err := r.shop.Load(workshops.ctx, command.Settings(s), r.recorder(command.Settings(s)))
		if err != nil {
			return nil, err
		}
		for _, e := range loaded.Evals {
			if taken[e.ID] {
				return nil, fmt.Errorf("%s: another eval has the id %q already; give this suite a `name`, which goes before its ids", s.Where, e.ID)
			}
			taken[e.ID] = true
		}
		kind := s.Runner + " " + s.Name
		alike[kind]++
		loaded.Shares = fmt.Sprint(kind, " ", alike[kind])
		suites, r.commands = append(suites, loaded.Suite), append(r.commands, loaded)
	}
	return suites, nil
}

// verify must precede any run that tests a candidate. target may be empty.
func (r *rig) verify(ctx context.Context, base prompts.Version, target string) error {
	if err := errors.Join(r.unusable...); err != nil {
		return badinput.Mark(err)
	}
	for _, s := range r.commands {
		if err := s.Verify(ctx, base, target); err != nil {
			return badinput.Mark(err)
		}
	}
	return nil
}

// dropCopies removes the rig's scratch copies. A later run makes new ones.
func (r *rig) dropCopies() {
	if r.shop != nil {
		_ = r.shop.Close() // a later command sweeps up what stays
	}
}

// examineSuites leaves a suite that does not load to examineEvals.
func examineSuites(ctx context.Context, cfg *configs.Config, report func(review.Finding)) {
	if len(cfg.Suites) == 0 {
		return
	}
	v, r, err := newProject(cfg, nil).load()
	if err != nil {
		return
	}
	for i, s := range r.commands {
		settings := cfg.Suites[i]
		f := finding("suite", fmt.Sprintf("%s, with %s, reads the candidate", settings.Runner, review.Count(len(s.Evals), "eval")), s.Verify(ctx, v, ""))
		if settings.Unverified {
			f.Health, f.Detail, f.Mend = review.Warning, settings.Runner+" may be testing the original prompt", "Remove `verify: false` to find out."
		}
		report(f)
	}
}
