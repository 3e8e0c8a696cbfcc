package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/forge"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/nightly"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/pullrequest"
	"github.com/promptopt/promptopt/review/web"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite/command"
)

// publisher returns the publisher of the user's project, without reaching the forge.
func (a *app) publisher(ctx context.Context, work *project) (*pullrequest.Publisher, error) {
	p, _, err := newPublisher(ctx, work.cfg, work.store)
	return p, err
}

// newPublisher also returns the repository on the forge, if there is a forge.
func newPublisher(ctx context.Context, cfg *configs.Config, s *store.Store) (p *pullrequest.Publisher, at forge.Repo, err error) {
	repo, err := git.Open(ctx, cfg.Dir)
	if err != nil {
		return nil, at, badinput.Mark(err)
	}
	c := cfg.PR
	p = &pullrequest.Publisher{Store: s, Repo: repo, Host: git.Local{Repo: repo}, Into: c.Base, Transcripts: c.Transcripts}
	p.Redactor = newProject(cfg, s).secrets()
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
	if p.Remote, p.Host = remote.Name, remote; c.Forge == "none" {
		return p, at, nil
	}
	if at, err = forge.Locate(address, forge.Repo{Kind: forge.Kind(c.Forge), Site: c.URL, Path: c.Repo}, os.Getenv); err != nil || at.Kind == "" {
		return p, at, badinput.Mark(err)
	}
	token, err := at.Token(c.TokenEnv, os.Getenv)
	if err != nil {
		return nil, at, badinput.Mark(err)
	}
	if p.Forge = forge.New(at, token); at.Origin != "" {
		// By address, since a password in the remote's own, such as a CI job's, would win.
		p.Host = git.Remote{Repo: repo, Name: at.Clone, Login: git.Login{Origin: at.Origin, User: "oauth2", Password: token}}
	}
	return p, at, nil
}

// advise passes on what reviewers have said and declined. A forge that cannot
// be asked stops no fix: what the store last heard then has to do.
func (a *app) advise(ctx context.Context, p *project, r *rig) error {
	requests, err := p.store.Requests()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(requests, func(r store.Request) bool { return r.State == store.RequestOpen }) {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		publisher, err := a.publisher(ctx, p)
		if err == nil {
			_, err = publisher.Sync(ctx)
		}
		if err != nil {
			a.err.Note(a.redact(fmt.Sprintf("Going on without news of the open pull request: %v.", err)))
		}
	}
	return pullrequest.Advise(r.Optimizer, p.store)
}

// examineForge only reads. Without a `pr` section, what it finds is a warning at worst.
func examineForge(ctx context.Context, cfg *configs.Config, report func(review.Finding)) {
	if _, err := git.Open(ctx, cfg.Dir); err != nil {
		return
	}
	say := func(name, detail string, err error) {
		f := finding(name, detail, err)
		if err != nil && cfg.PR == (configs.PR{}) {
			f.Health, f.Mend = review.Warning, "This matters only to pull requests."
		}
		report(f)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	p, at, err := newPublisher(ctx, cfg, nil)
	switch {
	case err != nil:
		say("forge", "", err)
		return
	case p.Remote == "":
		say("forge", "none, and no remote: pr leaves a local branch", nil)
	case p.Forge == nil && at.Site != "":
		report(review.Finding{Name: "forge", Health: review.Warning, Detail: at.Site + " is no forge that promptopt knows, so pr only pushes a branch",
			Mend: "Set pr.forge to github, gitlab, gitea or none."})
	case p.Forge == nil:
		say("forge", "none: pr pushes a branch to "+p.Remote, nil)
	default:
		_, err := p.Forge.Requests(ctx, forge.Query{})
		say("forge", fmt.Sprintf("%s (%s) takes the token", at, at.Kind), err)
	}
	say(examineBase(ctx, p))
}

func examineBase(ctx context.Context, p *pullrequest.Publisher) (name, detail string, err error) {
	base, err := p.Checkout(ctx)
	if err != nil {
		return "base", "", err
	}
	defer base.Close()
	if _, err := baseConfig(base, p.Into); err != nil {
		return "base", "", err
	}
	return "base", fmt.Sprintf("%s, at %.10s", p.Into, base.Head), nil
}

// baseProject returns the project in a checkout of the base branch, and gives
// the publisher that project's hook.
func (a *app) baseProject(work *project, p *pullrequest.Publisher, base *git.Checkout) (*project, error) {
	path, err := baseConfig(base, p.Ref(p.Into))
	if err != nil {
		return nil, err
	}
	project, err := a.projectIn(base, path, work)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", p.Ref(p.Into), err)
	}
	cfg := project.cfg
	p.Redactor = a.secrets()
	if cfg.Hooks.BeforePR != "" {
		p.BeforeCommit = func(ctx context.Context, dir string) error {
			return command.Hooks(cfg.Hooks).RunBeforePR(ctx, dir, withheld(cfg)...)
		}
	}
	return project, nil
}

// projectIn returns the project whose config is at path, in a checkout of the work tree's repository.
func (a *app) projectIn(checkout *git.Checkout, path string, work *project) (*project, error) {
	cfg, err := configs.LoadCopy(path, work.cfg.Dir, a.flags)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	a.noteSecrets(cfg)
	cfg.PR = work.cfg.PR // whose token the checkout's suites must not see
	p := newProject(cfg, work.store)
	p.home = work.cfg.Dir
	for _, name := range p.source.Files() {
		if _, err := os.Stat(filepath.Join(cfg.Dir, name)); err == nil && !checkout.Holds(filepath.Join(cfg.Dir, name)) {
			return nil, badinput.Errorf("the prompt's file %s lies outside the repository, or a link leads there, so a commit does not decide its text; move it in, or make the link relative", name)
		}
	}
	return p, needFiles(checkout, cfg)
}

// withheld names the variables of promptopt's own secrets, which a project's code must not see.
func withheld(cfg *configs.Config) []string {
	return []string{cfg.PR.TokenEnv, nightly.WebhookEnv, web.TokenEnv}
}

// canRequest reports that the project is in git, and has somewhere to be pushed.
func canRequest(ctx context.Context, cfg *configs.Config) bool {
	repo, err := git.Open(ctx, cfg.Dir)
	if err != nil || !repo.Tracks(ctx, filepath.Base(cfg.Path)) {
		return false
	}
	address, _ := repo.RemoteURL(ctx, cmp.Or(cfg.PR.Remote, "origin"))
	return address != ""
}

// baseConfig returns the path of the config in a checkout of the base branch.
func baseConfig(base *git.Checkout, branch string) (string, error) {
	path, err := configs.Find(base.Dir())
	if errors.Is(err, configs.ErrNotFound) || errors.Is(err, os.ErrNotExist) || err == nil && filepath.Dir(path) != base.Dir() {
		return "", badinput.Errorf("%s has no %s, and a pull request is gated on that branch's prompt and evals; commit and push them first", branch, filepath.Join(base.Prefix, configs.FileName))
	}
	return path, badinput.Mark(err)
}
