// Package publish hands proposals to people: as commits on one branch, with
// one pull request that shows their evidence.
//
// A caller takes these steps, in order:
//
//	p.Sync            learn what people did with earlier requests
//	p.Checkout        get the newest base branch
//	p.Stack           find the fixes that already wait, and take back evidence that is out of date
//	s.Restack         gate them again, if the base's prompt or setup has changed
//	s.Add             for each proposal that was found on s.Top()
//	p.Publish         always, since it also finishes what a crash cut short
//
// Each push and each request is recorded in the store before it is made.
package publish

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/forge"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A Publisher keeps one project's requests.
type Publisher struct {
	Store *store.Store
	// Repo is the user's repository, opened at the project's folder.
	Repo git.Repo
	Host git.Host
	// Remote is the name of Host, or empty if that is Repo itself.
	Remote string
	// Forge is nil when there is none. A stack then ends as a branch.
	Forge forge.Forge
	// Into is the base branch. If it is empty, Checkout sets it to the host's default.
	Into string
	// Separate, if set, names an eval whose fix has a request of its own, whatever else is open.
	Separate string
	// Transcripts puts whole transcripts in a body, and not only the names of tools.
	Transcripts bool
	Redactor    *redact.Redactor
	// BeforeCommit, if set, runs in the project's folder of a checkout, after each fix is written there.
	BeforeCommit func(ctx context.Context, dir string) error
}

// Checkout fetches the base branch and checks it out. The caller closes it.
func (p *Publisher) Checkout(ctx context.Context) (*git.Checkout, error) {
	if p.Into == "" {
		into, err := p.Host.Default(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot tell the base branch (pr.base names it): %w", err)
		}
		p.Into = into
	}
	tip, err := p.Host.Tip(ctx, p.Into)
	if err != nil {
		return nil, err
	}
	if tip == "" {
		return nil, badinput.Errorf("there is no branch %s to merge into; commit and push it, or set pr.base", p.Ref(p.Into))
	}
	return p.Repo.Checkout(ctx, tip)
}

// Ref names one of the host's branches as the user's git does.
func (p *Publisher) Ref(branch string) string {
	if p.Remote == "" {
		return branch
	}
	return p.Remote + "/" + branch
}

// project tells this project's requests from those of others in the repository.
func (p *Publisher) project() string { return filepath.ToSlash(filepath.Clean(p.Repo.Prefix)) }

// lock waits until no other process is changing the requests.
func (p *Publisher) lock(ctx context.Context) (release func(), err error) {
	for {
		if release, err = p.Store.Lock("the pull requests"); !errors.Is(err, store.ErrLocked) {
			return release, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// read refuses a prompt that a link leads out of the checkout, since writing it
// would change a file of the user's, and one that no commit can change.
func read(c *git.Checkout, source *prompts.Source) (prompts.Version, error) {
	for _, name := range source.Files() {
		if sub := c.Submodule(name); sub != "" {
			return prompts.Version{}, badinput.Errorf("the prompt's file %s is in the submodule %s, which a pull request to this repository cannot change; use `fix --apply` and commit it there, or move the file into this repository", name, sub)
		}
		if !c.Holds(filepath.Join(c.Dir(), name)) {
			return prompts.Version{}, badinput.Errorf("the prompt's file %s is not in commit %.10s, or lies outside the repository; commit and push it first", name, c.Head)
		}
	}
	return source.Read(c.Dir())
}

// promptAt returns the id of a commit's prompt, or "" if it has none that can be read.
func (p *Publisher) promptAt(ctx context.Context, commit string, source *prompts.Source) (string, error) {
	c, err := p.Repo.Checkout(ctx, commit)
	if err != nil {
		return "", err
	}
	defer c.Close()
	v, _ := read(c, source)
	return v.ID, nil
}

// of returns the publisher that keeps a request.
func (p Publisher) of(r store.Request) *Publisher {
	p.Separate = r.Separate
	return &p
}

// Separates returns a publisher for each fix that waits in a request of its own.
func (p *Publisher) Separates() (publishers []*Publisher, err error) {
	all, err := p.Store.Requests()
	for _, r := range all {
		if r.Live() && r.Into == p.Into && r.Separate != "" && !r.Foreign {
			publishers = append(publishers, p.of(r))
		}
	}
	return publishers, err
}
