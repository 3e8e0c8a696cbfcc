// Package git is a thin wrapper on the git program.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ErrMissing means that there is no git program on PATH.
var ErrMissing = errors.New("git is not installed, or not on PATH")

// A Repo is a work tree, seen from one of its folders.
type Repo struct {
	// Root is the top of the work tree.
	Root string
	// Prefix is the path from Root to the folder that was opened, empty at the top.
	Prefix string
	// gitDir is empty if git can find the repository from Root.
	gitDir string
}

// Find returns the repository whose .git is in dir or above it.
func Find(ctx context.Context, dir string) (Repo, error) { return locate(ctx, dir, nil) }

// Open returns the repository that holds dir. That is the one that Find gives or,
// for a work tree with no .git, the one that GIT_DIR and GIT_WORK_TREE name.
func Open(ctx context.Context, dir string) (Repo, error) {
	repo, notFound := Find(ctx, dir)
	if notFound == nil || os.Getenv("GIT_DIR") == "" || os.Getenv("GIT_WORK_TREE") == "" {
		return repo, notFound
	}
	gitDir, errDir := filepath.Abs(os.Getenv("GIT_DIR"))
	workTree, errTree := filepath.Abs(os.Getenv("GIT_WORK_TREE"))
	dir, errAbs := filepath.Abs(dir)
	repo, err := locate(ctx, dir, repositoryEnv(gitDir, workTree))
	if errors.Join(errDir, errTree, errAbs, err) != nil || !repo.Holds(dir) {
		return Repo{}, notFound
	}
	repo.gitDir = gitDir
	return repo, nil
}

func locate(ctx context.Context, dir string, env []string) (Repo, error) {
	out, err := run(ctx, dir, env, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return Repo{}, err
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return Repo{Root: filepath.FromSlash(root), Prefix: filepath.FromSlash(prefix)}, nil
}

// Commit returns the hash of the commit that ref names.
func (r Repo) Commit(ctx context.Context, ref string) (string, error) {
	hash, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
		return "", fmt.Errorf("%q names no commit in %s; in a shallow clone, fetch it first", ref, r.Root)
	}
	return hash, err
}

// CommitTime returns when a commit was made.
func (r Repo) CommitTime(ctx context.Context, commit string) (time.Time, error) {
	out, err := r.git(ctx, "log", "-1", "--no-show-signature", "--format=%cI", commit, "--")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, strings.TrimSpace(out))
}

// Tracks reports that a file of the opened folder is under version control.
func (r Repo) Tracks(ctx context.Context, name string) bool {
	_, err := r.git(ctx, "-C", filepath.Join(r.Root, r.Prefix), "ls-files", "--error-unmatch", "--", name)
	return err == nil
}

// IsSubmodule reports that a folder is a submodule of the repository around it.
func IsSubmodule(ctx context.Context, dir string) bool {
	entry, _ := run(ctx, filepath.Dir(dir), nil, "ls-files", "--stage", "--", filepath.Base(dir))
	return strings.HasPrefix(entry, "160000 ")
}

// Holds reports that path leads, through any links, to something in the work
// tree other than git's own files.
func (r Repo) Holds(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	name, err := filepath.Rel(r.Root, path)
	return err == nil && filepath.IsLocal(name) && !slices.Contains(strings.Split(strings.ToLower(name), string(filepath.Separator)), ".git")
}

// git runs git at the top of the work tree.
func (r Repo) git(ctx context.Context, args ...string) (string, error) {
	return r.gitWith(ctx, nil, args...)
}

func (r Repo) gitWith(ctx context.Context, env []string, args ...string) (string, error) {
	if r.gitDir != "" {
		env = append(repositoryEnv(r.gitDir, r.Root), env...)
	}
	return run(ctx, r.Root, env, args...)
}

// run returns what git printed, less the last newline. Only dir and env choose
// the repository, and none of the user's hooks run. Git keeps the terminal,
// where ssh and gpg ask for a passphrase, so package process does not run it.
func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}, args...)...)
	cmd.Dir = dir
	cmd.WaitDelay = 5 * time.Second // a transport helper can outlive git, and hold its pipes
	cmd.Env = slices.Concat(withoutCallerVariables(cmd.Environ()), env, []string{"GIT_TERMINAL_PROMPT=0"})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", ErrMissing
	}
	if errors.Is(err, exec.ErrWaitDelay) { // git succeeded, and left ssh's control master behind
		err = nil
	}
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		return "", errors.New("git: " + strings.TrimPrefix(said, "fatal: "))
	} else if err != nil {
		return "", fmt.Errorf("git: %w", err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
