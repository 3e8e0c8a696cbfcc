package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite/observe"
	"github.com/promptopt/promptopt/suite/scratch"
)

// Options describe the project that some suites belong to.
type Options struct {
	// Config is the config's file. Paths are relative to its folder.
	Config string
	// Home, if set, is the config's folder in the user's work tree, of which
	// this project is another checkout. The dependencies come from there.
	Home   string
	Prompt []prompts.Spec
	Hooks  Hooks
	// Copy holds the Copy of every suite.
	Copy []string
	// State, if set, is a folder in which listings are kept between runs.
	State string
	// Hidden names variables to keep from the suites, beside the usual forge tokens.
	Hidden []string
	// Redactor takes secrets out of all that a process prints.
	Redactor *redact.Redactor
	// Note, if set, is told of slow steps.
	Note  func(string)
	Meter Meter
	// Passive forbids running anything in order to list a suite.
	Passive bool
}

// A CopyPool holds the scratch copies that a project's suites share. It is
// safe for concurrent use.
type CopyPool struct {
	Options
	tree   *scratch.Tree
	source *prompts.Source

	mu    sync.Mutex
	space *scratch.Space
	idle  []*workCopy
	// recent are the last two versions asked for: as a rule, a base and a candidate.
	recent [2]string
	broken map[string]error
}

// A workCopy is a copy, with the version that was last built in it.
type workCopy struct {
	*scratch.Copy
	version string
	// used means that a test runner has been in it since it was built or reset.
	used bool
}

// reset keeps a trial from finding what an earlier one left, such as a cached
// reply or the very file that it is meant to write.
func (c *workCopy) reset() error {
	if !c.used {
		return nil
	}
	err := c.Restore()
	if c.used = err != nil; c.used {
		return fmt.Errorf("cannot undo what a trial did to its scratch copy: %w", err)
	}
	return nil
}

// A buildError says why a version does not build.
type buildError struct{ error }

// Open makes no copy until one is needed.
func Open(ctx context.Context, o Options) (*CopyPool, error) {
	p := &CopyPool{Options: o, source: prompts.NewSource(o.Prompt), broken: map[string]error{}}
	if p.Note == nil {
		p.Note = func(string) {}
	}
	var err error
	if o.Home == "" {
		p.tree, err = scratch.Open(ctx, filepath.Dir(o.Config), slices.Concat(o.Copy, p.source.Files())...)
	} else if p.tree, err = scratch.Open(ctx, o.Home, o.Copy...); err == nil {
		p.tree, err = p.tree.Over(filepath.Dir(o.Config))
	}
	return p, err
}

// Close removes the copies, none of which may be in use. Later work makes new ones.
func (p *CopyPool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	space := p.space
	if p.space, p.idle = nil, nil; space == nil {
		return nil
	}
	return space.Close()
}

// with lends use a copy in which v is written and built.
func (p *CopyPool) with(ctx context.Context, v prompts.Version, use func(*workCopy) error) error {
	b, space, err := p.take(v.ID)
	if err == nil && b == nil {
		b, err = p.newWorkCopy(ctx, space)
	}
	if err != nil {
		return err
	}
	if err = p.build(ctx, b, v); err == nil {
		err = use(b)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, b); isBuildError(err) {
		p.broken[v.ID] = err
	}
	return err
}

func isBuildError(err error) bool {
	_, is := errors.AsType[buildError](err)
	return is
}

// take returns the idle copy that suits a version best, or nil if a new one is
// better than undoing a build that will soon be wanted again.
func (p *CopyPool) take(version string) (_ *workCopy, _ *scratch.Space, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.broken[version]; err != nil {
		return nil, nil, err
	}
	if p.recent[0] != version {
		p.recent = [2]string{version, p.recent[0]}
	}
	i := slices.IndexFunc(p.idle, func(c *workCopy) bool { return c.version == version })
	if i < 0 {
		i = slices.IndexFunc(p.idle, func(c *workCopy) bool { return p.Hooks.Build == "" || c.version == "" || c.version != p.recent[1] })
	}
	if i >= 0 {
		c := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return c, nil, nil
	}
	if p.space == nil {
		p.space, err = scratch.NewSpace(p.tree)
	}
	return nil, p.space, err
}

func (p *CopyPool) newWorkCopy(ctx context.Context, space *scratch.Space) (*workCopy, error) {
	made, err := space.Copy(ctx)
	if err != nil {
		return nil, err
	}
	c := &workCopy{Copy: made}
	if err := errors.Join(os.CopyFS(made.Aside, reporters), observe.Install(made.Aside)); err != nil {
		return nil, err
	}
	return c, p.hook(ctx, c, "setup", p.Hooks.Setup)
}

func (p *CopyPool) build(ctx context.Context, c *workCopy, v prompts.Version) error {
	if err := c.reset(); err != nil {
		return err
	}
	// A prompt in a dependency folder is not reset, and a test may have changed it.
	if has, err := p.source.Read(c.Dir); err == nil && has.ID == v.ID && c.version == v.ID {
		return nil
	}
	c.version = ""
	for _, name := range p.source.Files() {
		if !c.Holds(filepath.Join(c.Dir, name)) {
			return fmt.Errorf("a link leads the prompt's file %s out of the project, so a candidate would overwrite the original; move it into the project", name)
		}
	}
	if err := p.source.Write(c.Dir, v); err != nil {
		return err
	}
	err := p.hook(ctx, c, "build", p.Hooks.Build)
	if _, failed := errors.AsType[hookError](err); failed {
		return buildError{err}
	}
	if err == nil {
		err = c.Mark()
	}
	if err == nil {
		c.version = v.ID
	}
	return err
}

func (p *CopyPool) hook(ctx context.Context, c *workCopy, name, line string) error {
	return p.Hooks.run(ctx, name, line, c.Dir, c.Environ(c.Dir, p.Hidden), func(s string) string { return p.clean(c, s) })
}
