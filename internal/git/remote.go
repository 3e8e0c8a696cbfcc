package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// transferLimit ends a fetch or a push that hangs.
const transferLimit = 15 * time.Minute

// A Host keeps branches: it is a remote, or else the repository itself.
type Host interface {
	// Default returns the branch that the others are merged into.
	Default(ctx context.Context) (string, error)
	// Tip returns a branch's commit, which the repository then holds, or "" if
	// there is no such branch.
	Tip(ctx context.Context, branch string) (string, error)
	// Move points a branch at a commit, provided that its tip is still from.
	Move(ctx context.Context, branch, from, to string) error
}

// RemoteURL returns a remote's address, which may hold a password, or "" if
// there is no such remote.
func (r Repo) RemoteURL(ctx context.Context, name string) (string, error) {
	names, err := r.git(ctx, "remote")
	if err != nil || !slices.Contains(strings.Fields(names), name) {
		return "", err
	}
	return r.git(ctx, "remote", "get-url", "--", name)
}

// Contains reports that a commit is known to be in the history of tip.
func (r Repo) Contains(ctx context.Context, tip, commit string) bool {
	_, err := r.git(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, tip)
	return err == nil
}

// A Remote is a Host that is reached as the user's git would reach it. Fetches
// write under refs/promptopt, and move none of the user's refs.
type Remote struct {
	Repo Repo
	// Name is a remote's name, or an address without credentials.
	Name string
	// Login, if it has a Password, replaces the user's credential helpers for its Origin.
	Login Login
}

// A Login is for one HTTP origin, such as https://example.com.
type Login struct{ Origin, User, Password string }

// env hands the login to git through a credential helper that reads the
// environment. Unlike a header, it does not follow a redirect to another host.
// Emptying the list first keeps the user's helpers from saving the password.
func (l Login) env() []string {
	if l.Password == "" {
		return nil
	}
	const helper = `!f() { if test "$1" = get; then printf 'username=%s\npassword=%s\n' "$PROMPTOPT_GIT_USER" "$PROMPTOPT_GIT_PASSWORD"; fi; }; f`
	env := []string{"PROMPTOPT_GIT_USER=" + l.User, "PROMPTOPT_GIT_PASSWORD=" + l.Password}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, value := range []string{"", helper} {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=credential.%s.helper", n, l.Origin), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, value))
		n++
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", n))
}

func (r Remote) git(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	return r.Repo.gitWith(ctx, r.Login.env(), args...)
}

// Default implements Host.
func (r Remote) Default(ctx context.Context) (string, error) {
	out, err := r.git(ctx, "ls-remote", "--symref", "--", r.Name, "HEAD")
	if err != nil {
		return "", err
	}
	if ref, ok := strings.CutPrefix(out, "ref: refs/heads/"); ok {
		return strings.Fields(ref)[0], nil
	}
	return "", fmt.Errorf("%s has no default branch", r.Name)
}

// Tip implements Host.
func (r Remote) Tip(ctx context.Context, branch string) (string, error) {
	ref := "refs/heads/" + branch
	out, err := r.git(ctx, "ls-remote", "--", r.Name, ref)
	if err != nil || !strings.Contains(out+"\n", "\t"+ref+"\n") {
		return "", err
	}
	// Hashed, since a branch a/b may follow a branch a, which git cannot both hold.
	local := fmt.Sprintf("refs/promptopt/%.8x", sha256.Sum256([]byte(branch)))
	if _, err := r.git(ctx, fetchArgs(r.Name, "+"+ref+":"+local)...); err != nil {
		return "", err
	}
	return r.Repo.Commit(ctx, local)
}

// fetchArgs are those of a fetch that writes only the refs which refspec names.
func fetchArgs(remote, refspec string) []string {
	return []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=", "--", remote, refspec}
}

// Move implements Host.
func (r Remote) Move(ctx context.Context, branch, from, to string) error {
	ref := "refs/heads/" + branch
	_, err := r.git(ctx, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--force-with-lease="+ref+":"+from, "--", r.Name, to+":"+ref)
	return err
}

// Local is the Host of a repository's own branches.
type Local struct{ Repo Repo }

// Default is main or master, or else the current branch.
func (l Local) Default(ctx context.Context) (string, error) {
	for _, name := range []string{"main", "master"} {
		if tip, err := l.Tip(ctx, name); err != nil || tip != "" {
			return name, err
		}
	}
	name, err := l.Repo.git(ctx, "branch", "--show-current")
	if err == nil && name == "" {
		err = errors.New("no branch is checked out")
	}
	return name, err
}

// Tip implements Host.
func (l Local) Tip(ctx context.Context, branch string) (string, error) {
	return l.field(ctx, branch, "objectname")
}

// Move refuses a branch that is checked out, whose work tree would seem to undo the move.
func (l Local) Move(ctx context.Context, branch, from, to string) error {
	if dir, err := l.field(ctx, branch, "worktreepath"); err != nil {
		return err
	} else if dir != "" {
		return fmt.Errorf("%s is checked out in %s, so it is left as it is; switch to another branch there", branch, dir)
	}
	_, err := l.Repo.git(ctx, "update-ref", "refs/heads/"+branch, to, from)
	return err
}

func (l Local) field(ctx context.Context, branch, name string) (string, error) {
	ref := "refs/heads/" + branch
	out, err := l.Repo.git(ctx, "for-each-ref", "--format=%(refname) %("+name+")", ref)
	if value, ok := strings.CutPrefix(out, ref+" "); ok {
		return value, err
	}
	return "", err
}
