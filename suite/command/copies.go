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
	// Say, if set, is told of slow steps.
	Say func(string)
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
func (b *workCopy) reset() error {
	if !b.used {
		return nil
	}
	err := b.Restore()
	if b.used = err != nil; b.used {
		return fmt.Errorf("cannot undo what a trial did to its scratch copy: %w", err)
	}
	return nil
}

// A buildError says why a version does not build.
type buildError struct{ error }

// Open makes no copy until one is needed.
func Open(ctx context.Context, o Options) (*CopyPool, error) {
	w := &CopyPool{Options: o, source: prompts.NewSource(o.Prompt), broken: map[string]error{}}
	if w.Say == nil {
		w.Say = func(string) {}
	}
	var err error
	if o.Home == "" {
		w.tree, err = scratch.Open(ctx, filepath.Dir(o.Config), slices.Concat(o.Copy, w.source.Files())...)
	} else if w.tree, err = scratch.Open(ctx, o.Home, o.Copy...); err == nil {
		w.tree, err = w.tree.Over(filepath.Dir(o.Config))
	}
	return w, err
}

// Close removes the copies, none of which may be in use. Later work makes new ones.
func (w *CopyPool) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	space := w.space
	if w.space, w.idle = nil, nil; space == nil {
		return nil
	}
	return space.Close()
}

// with lends use a copy in which v is written and built.
func (w *CopyPool) with(ctx context.Context, v prompts.Version, use func(*workCopy) error) error {
	b, space, err := w.take(v.ID)
	if err == nil && b == nil {
		b, err = w.newWorkCopy(ctx, space)
	}
	if err != nil {
		return err
	}
	if err = w.build(ctx, b, v); err == nil {
		err = use(b)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle = append(w.idle, b); isBuildError(err) {
		w.broken[v.ID] = err
	}
	return err
}

func isBuildError(err error) bool {
	_, is := errors.AsType[buildError](err)
	return is
}

// take returns the idle copy that suits a version best, or nil if a new one is
// better than undoing a build that will soon be wanted again.
func (w *CopyPool) take(version string) (_ *workCopy, _ *scratch.Space, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.broken[version]; err != nil {
		return nil, nil, err
	}
	if w.recent[0] != version {
		w.recent = [2]string{version, w.recent[0]}
	}
	i := slices.IndexFunc(w.idle, func(b *workCopy) bool { return b.version == version })
	if i < 0 {
		i = slices.IndexFunc(w.idle, func(b *workCopy) bool { return w.Hooks.Build == "" || b.version == "" || b.version != w.recent[1] })
	}
	if i >= 0 {
		b := w.idle[i]
		w.idle = slices.Delete(w.idle, i, i+1)
		return b, nil, nil
	}
	if w.space == nil {
		w.space, err = scratch.NewSpace(w.tree)
	}
	return nil, w.space, err
}

func (w *CopyPool) newWorkCopy(ctx context.Context, space *scratch.Space) (*workCopy, error) {
	c, err := space.Copy(ctx)
	if err != nil {
		return nil, err
	}
	b := &workCopy{Copy: c}
	if err := os.CopyFS(c.Aside, reporters); err != nil {
		return nil, err
	}
	return b, w.hook(ctx, b, "setup", w.Hooks.Setup)
}

func (w *CopyPool) build(ctx context.Context, b *workCopy, v prompts.Version) error {
	if err := b.reset(); err != nil {
		return err
	}
	// A prompt in a dependency folder is not reset, and a test may have changed it.
	if has, err := w.source.Read(b.Dir); err == nil && has.ID == v.ID && b.version == v.ID {
		return nil
	}
	b.version = ""
	for _, name := range w.source.Files() {
		if !b.Holds(filepath.Join(b.Dir, name)) {
			return fmt.Errorf("a link leads the prompt's file %s out of the project, so a candidate would overwrite the original; move it into the project", name)
		}
	}
	if err := w.source.Write(b.Dir, v); err != nil {
		return err
	}
	err := w.hook(ctx, b, "build", w.Hooks.Build)
	if _, failed := errors.AsType[hookError](err); failed {
		return buildError{err}
	}
	if err == nil {
		err = b.Mark()
	}
	if err == nil {
		b.version = v.ID
	}
	return err
}

func (w *CopyPool) hook(ctx context.Context, b *workCopy, name, line string) error {
	return w.Hooks.run(ctx, name, line, b.Dir, b.Environ(b.Dir, w.Hidden), func(s string) string { return w.clean(b, s) })
}
