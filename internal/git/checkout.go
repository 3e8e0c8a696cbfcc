package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

const checkoutPrefix = "promptopt-checkout-"

// A Checkout is a commit's files in a temporary folder. To programs that run
// there it is a repository of its own, which borrows the user's objects, so
// nothing that they do with git reaches the user's index or branches.
type Checkout struct {
	// Repo is the checkout, with the Prefix of the repository that it is from.
	Repo
	// Head is the commit that it holds.
	Head string

	from Repo
	lock *flock.Flock
}

// Checkout checks a commit out, without submodules. It first sweeps away the
// checkouts of processes that have died.
func (r Repo) Checkout(ctx context.Context, commit string) (*Checkout, error) {
	sweep()
	dir, err := os.MkdirTemp("", checkoutPrefix)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	c := &Checkout{Repo: Repo{filepath.Join(dir, "tree"), r.Prefix}, Head: commit, from: r, lock: flock.New(filepath.Join(dir, "lock"))}
	if err := c.fill(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Dir is the checkout's counterpart of the folder that was opened.
func (c *Checkout) Dir() string { return filepath.Join(c.Root, c.Prefix) }

// Close removes the checkout. What cannot be removed now is swept later.
func (c *Checkout) Close() { discard(c.lock) }

func (c *Checkout) gitDir() string { return filepath.Join(c.Root, ".git") }

func (c *Checkout) fill(ctx context.Context) error {
	if err := c.lock.Lock(); err != nil {
		return err
	}
	// The tree is made under the lock, which is how sweep knows the lock was taken.
	if err := os.Mkdir(c.Root, 0o700); err != nil {
		return err
	}
	out, err := run(ctx, c.from.Root, nil, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	format, common, _ := strings.Cut(out, "\n")
	own := []string{"GIT_DIR=" + c.gitDir(), "GIT_WORK_TREE=" + c.Root}
	if _, err := run(ctx, c.Root, own, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	files := map[string][]byte{"objects/info/alternates": []byte(common + "/objects\n")}
	if shallow, err := os.ReadFile(filepath.Join(common, "shallow")); err == nil {
		files["shallow"] = shallow
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(c.gitDir(), name), content, 0o600); err != nil {
			return err
		}
	}
	if _, err := c.git(ctx, nil, "read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules", "--end-of-options", c.Head); err != nil {
		return err
	}
	return c.moveHead(ctx, c.Head)
}

func (c *Checkout) moveHead(ctx context.Context, commit string) error {
	c.Head = commit
	_, err := run(ctx, c.Root, []string{"GIT_DIR=" + c.gitDir()}, "update-ref", "--no-deref", "HEAD", commit)
	return err
}

// git runs in the user's repository, for its objects, filters and identity, but
// on the checkout's files and index.
func (c *Checkout) git(ctx context.Context, env []string, args ...string) (string, error) {
	env = append(env, "GIT_INDEX_FILE="+filepath.Join(c.gitDir(), "index"))
	return run(ctx, c.from.Root, env, slices.Concat([]string{
		"--work-tree=" + c.Root, "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false",
	}, args)...)
}

// Record commits the changes to tracked files on top of Head, and moves Head
// there. The commit is in the user's repository, on no branch. It is signed if
// the user's commits are.
func (c *Checkout) Record(ctx context.Context, message string) error {
	// What a program staged there names objects that the user's repository lacks.
	if _, err := c.git(ctx, nil, "read-tree", "--reset", "--no-sparse-checkout", c.Head); err != nil {
		return err
	}
	if _, err := c.git(ctx, nil, "add", "--update"); err != nil {
		return err
	}
	tree, err := c.git(ctx, nil, "write-tree")
	if err != nil {
		return err
	}
	var env []string
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := c.git(ctx, nil, "-c", "user.useConfigOnly=true", "var", who+"_IDENT"); err != nil {
			env = append(env, who+"_NAME=promptopt", who+"_EMAIL=promptopt@noreply.invalid")
		}
	}
	args := []string{"commit-tree", "-p", c.Head, "-m", message}
	if sign, _ := c.git(ctx, nil, "config", "--type=bool", "commit.gpgSign"); sign == "true" {
		args = append(args, "--gpg-sign")
	}
	commit, err := c.git(ctx, env, append(args, tree)...)
	if err != nil {
		return err
	}
	return c.moveHead(ctx, commit)
}

func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), checkoutPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), e.Name())
		if _, err := os.Lstat(filepath.Join(dir, "tree")); err != nil {
			continue
		}
		lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			discard(lock)
		}
	}
}

// discard removes the folder of a lock that it holds. The lock goes last, so
// that a removal which is cut short is taken up by the next sweep.
func discard(lock *flock.Flock) {
	dir := filepath.Dir(lock.Path())
	err := os.RemoveAll(filepath.Join(dir, "tree"))
	_ = lock.Unlock()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = os.RemoveAll(dir)
	}
}
