package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
	top  tree
	// submodules are those of Head, without the nested ones.
	submodules []entry
	gaps       []gap
	lock       *flock.Flock
}

// Checkout checks a commit out, with its submodules. What cannot be had is no
// error here: a caller that runs the files must ask Lacks about those it needs.
// Checkout first sweeps away the checkouts of processes that have died.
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
	if err := cmp.Or(c.fill(ctx), ctx.Err()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Dir is the checkout's counterpart of the folder that was opened.
func (c *Checkout) Dir() string { return filepath.Join(c.Root, c.Prefix) }

// Close removes the checkout. What cannot be removed now is swept later.
func (c *Checkout) Close() { discard(c.lock) }

func (c *Checkout) fill(ctx context.Context) error {
	if err := c.lock.Lock(); err != nil {
		return err
	}
	// The tree is made under the lock, which is how sweep knows the lock was taken.
	if err := os.Mkdir(c.Root, 0o700); err != nil {
		return err
	}
	source, err := run(ctx, c.from.Root, nil, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	c.top = tree{source: source, dir: c.Root}
	links, err := c.write(ctx, &c.top, c.Head)
	c.followLinks(links)
	return err
}

// write fills a tree and its submodules, and returns the paths of their symbolic links.
func (c *Checkout) write(ctx context.Context, t *tree, commit string) (links []string, err error) {
	if err := t.checkOut(ctx, commit); err != nil {
		return nil, err
	}
	if err := c.fillLargeFiles(ctx, t); err != nil {
		return nil, err
	}
	entries, err := t.entries(ctx)
	for _, e := range entries {
		switch e.mode {
		case linkMode:
			links = append(links, filepath.Join(t.path, e.path))
		case submoduleMode:
			if t == &c.top {
				c.submodules = append(c.submodules, e)
			}
			links = append(links, c.fillSubmodule(ctx, t, commit, e)...)
		}
	}
	return links, err
}

// Record commits the changes to tracked files on top of Head, and moves Head
// there. Submodules stay at their commits. The commit is in the user's
// repository, on no branch. It is signed if the user's commits are.
func (c *Checkout) Record(ctx context.Context, message string) error {
	// What a program staged there names objects that the user's repository lacks.
	steps := [][]string{{"read-tree", "--reset", "--no-sparse-checkout", "--no-recurse-submodules", c.Head}, {"add", "--update"}}
	for _, e := range c.submodules {
		steps = append(steps, []string{"update-index", "--add", "--replace", "--cacheinfo", e.mode + "," + e.hash + "," + e.path})
	}
	for _, args := range steps {
		if _, err := c.top.git(ctx, args...); err != nil {
			return err
		}
	}
	files, err := c.top.git(ctx, "write-tree")
	if err != nil {
		return err
	}
	var env []string
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := run(ctx, c.from.Root, nil, "-c", "user.useConfigOnly=true", "var", who+"_IDENT"); err != nil {
			env = append(env, who+"_NAME=promptopt", who+"_EMAIL=promptopt@noreply.invalid")
		}
	}
	args := []string{"commit-tree", "-p", c.Head, "-m", message}
	if sign, _ := run(ctx, c.from.Root, nil, "config", "--type=bool", "commit.gpgSign"); sign == "true" {
		args = append(args, "--gpg-sign")
	}
	commit, err := run(ctx, c.from.Root, env, append(args, files)...)
	if err != nil {
		return err
	}
	c.Head = commit
	return c.top.moveHead(ctx, commit)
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
