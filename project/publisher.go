package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/forge"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/check"
	"github.com/promptopt/promptopt/project/publish"
	"github.com/promptopt/promptopt/prompts"
)

// Publisher returns the one for the project's pull requests, without reaching the forge.
func (p *Project) Publisher(ctx context.Context) (*publish.Publisher, error) {
	publisher, _, err := p.publisher(ctx)
	if err != nil {
		return nil, err
	}
	publisher.Store = p.Store
	return publisher, nil
}

// publisher has no store yet. It also returns the repository on the forge, if there is a forge.
func (f *folder) publisher(ctx context.Context) (p *publish.Publisher, at forge.Repo, err error) {
	repo, err := git.Open(ctx, f.Config.Dir)
	if err != nil {
		return nil, at, badinput.Mark(err)
	}
	c := f.Config.PR
	p = &publish.Publisher{Repo: repo, Host: git.Local{Repo: repo}, Into: c.Base, Transcripts: c.Transcripts}
	p.Redactor = f.Redactor()
	remote := git.Remote{Repo: repo, Name: cmp.Or(c.Remote, "origin")}
	address, err := repo.RemoteURL(ctx, remote.Name)
	switch {
	case err != nil:
		return nil, at, err
	case address == "" && (c.Remote != "" || c.Forge != "" && c.Forge != "none"):
		return nil, at, badinput.Errorf("%s has no git remote %s to push to; add it, or name another in pr.remote", repo.Root, remote.Name)
	case address == "":
		return p, at, nil
	}
	p.Remote, p.Host = remote.Name, remote
	if c.Forge == "none" {
		return p, at, nil
	}
	if at, err = forge.Locate(address, forge.Repo{Kind: forge.Kind(c.Forge), Site: c.URL, Path: c.Repo}, os.Getenv); err != nil || at.Kind == "" {
		return p, at, badinput.Mark(err)
	}
	token, err := at.Token(c.TokenEnv, os.Getenv)
	if err != nil {
		return nil, at, badinput.Mark(err)
	}
	p.Forge = forge.New(at, token)
	if at.Origin != "" {
		// By address, since a password in the remote's own, such as a CI job's, would win.
		p.Host = git.Remote{Repo: repo, Name: at.Clone, Login: git.Login{Origin: at.Origin, User: "oauth2", Password: token}}
	}
	return p, at, nil
}

// CanRequest reports that the project is in git, and has somewhere to be pushed.
func (p *Project) CanRequest(ctx context.Context) bool {
	repo, err := git.Open(ctx, p.Config.Dir)
	if err != nil || !repo.Tracks(ctx, filepath.Base(p.Config.Path)) {
		return false
	}
	address, _ := repo.RemoteURL(ctx, cmp.Or(p.Config.PR.Remote, "origin"))
	return address != ""
}

// OnBase returns the project as a checkout of the base branch has it, and gives
// the publisher that project's hook and secrets.
func (p *Project) OnBase(publisher *publish.Publisher, checkout *git.Checkout) (*Project, error) {
	branch := publisher.Ref(publisher.Into)
	base, err := p.in(checkout)
	if errors.Is(err, errNoConfig) {
		return nil, errNoConfigOn(branch, checkout)
	}
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", branch, err)
	}
	publisher.Redactor = p.Redactor()
	if hooks := base.Config.Hooks; hooks.BeforePR != "" {
		publisher.BeforeCommit = func(ctx context.Context, dir string) error {
			return hooks.RunBeforePR(ctx, dir, withheld(base.Config)...)
		}
	}
	return base, nil
}

func errNoConfigOn(branch string, checkout *git.Checkout) error {
	return badinput.Errorf("%s has no %s, and a pull request is gated on that branch's prompt and evals; commit and push them first",
		branch, filepath.Join(checkout.Prefix, configs.FileName))
}

// A Step is one run, which has yet to be given its options.
type Step func(RunOptions) (Result, error)

// A StackGate makes the runs that a stack of fixes needs. It is a [publish.Gate].
type StackGate struct {
	Base *Loaded
	// Do calls a step with its options. doing says in a few words what that is for.
	Do func(doing string, step Step) (Result, error)
}

// Setup is that of the base.
func (g StackGate) Setup(earlier optimizer.Attempt) string { return g.Base.Setup(earlier) }

// Regate holds no fault of the set-up against the edit.
func (g StackGate) Regate(ctx context.Context, base prompts.Version, earlier optimizer.Attempt) (optimizer.Outcome, error) {
	result, err := g.Do("gating the fix of "+earlier.Target+" on the new base", func(o RunOptions) (Result, error) {
		return g.Base.Regate(ctx, o, base, earlier)
	})
	if badinput.Is(err) && !errors.Is(err, ErrNotReady) {
		err = publish.UnfitError{Cause: err}
	}
	return result.Outcome, err
}

// Check has the same evals on both sides.
func (g StackGate) Check(ctx context.Context, base, changed prompts.Version) (optimizer.Outcome, error) {
	l := g.Base
	result, err := g.Do("putting the edits through the gate together, against the base", func(o RunOptions) (Result, error) {
		return l.check(ctx, o, check.Change{Before: base, After: changed, OldEvals: l.Evals, Evals: l.Evals}, job{verified: l})
	})
	return result.Outcome, err
}
