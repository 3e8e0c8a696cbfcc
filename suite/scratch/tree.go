// Package scratch makes throwaway copies of a project, and the environment for
// programs that run in them. A copy shares no file with the project, not even its
// installed dependencies, so nothing that is done to it can reach the user's tree.
package scratch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/git"
)

// A Tree is what a copy is made of. Its paths are relative to Root.
type Tree struct {
	// Root is the top of the git work tree or, without one, the folder that was opened.
	Root string
	// Dir is the folder that was opened.
	Dir string
	// Files are the tracked files and those that git does not ignore, sorted.
	// Logs, reports and editors' leftovers are among them only if they are tracked.
	Files []string

	// home is the user's own tree, which has the dependencies, and homes its spellings.
	home  string
	homes []string
	// installed are the dependency folders and the further paths that were asked for.
	installed []string
	git       bool
	// outputs are the files that promptopt has written to in the user's tree.
	outputs []string
}

// Open lists the project that dir lies in. Further paths, relative to dir, are
// copied even if git ignores them.
func Open(ctx context.Context, dir string, further ...string) (*Tree, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{Root: resolved, Dir: "."}
	// A folder that its repository ignores is a project of its own.
	if repo, err := git.Find(ctx, resolved); err == nil && !git.IsIgnored(ctx, resolved) {
		t.Root, t.git = repo.Root, true
		if t.Dir, err = filepath.Rel(t.Root, resolved); err != nil {
			return nil, err
		}
	}
	t.home, t.homes, t.outputs = t.Root, []string{t.Root}, readOutputs(resolved)
	if alias := filepath.Clean(strings.TrimSuffix(dir, t.Dir)); alias != t.Root && sameFile(alias, t.Root) {
		t.homes = append(t.homes, alias)
	}
	if t.git {
		err = t.listTracked(ctx, ".")
	} else {
		err = t.walk()
		t.Files = slices.DeleteFunc(t.Files, t.isByproduct)
	}
	slices.Sort(t.Files)
	t.Files = slices.Compact(t.Files)
	for _, name := range further {
		path := filepath.Join(t.Dir, name)
		if !filepath.IsLocal(path) || filepath.IsAbs(name) {
			return nil, fmt.Errorf("%s lies outside %s, so a scratch copy cannot hold it; move it there", name, t.Root)
		}
		if _, listed := slices.BinarySearch(t.Files, path); !listed {
			t.installed = append(t.installed, path)
		}
	}
	return t, err
}

// Over returns a tree with the files of another checkout, whose own Dir is at
// dir, and with the dependencies that are installed in t.
func (t *Tree) Over(dir string) (*Tree, error) {
	other := &Tree{Root: filepath.Clean(strings.TrimSuffix(dir, t.Dir)), Dir: t.Dir, home: t.home, homes: t.homes, git: t.git}
	err := other.walk()
	slices.Sort(other.Files)
	other.installed = t.installed
	return other, err
}

// listTracked lists the repository at repo, and those nested in it.
func (t *Tree) listTracked(ctx context.Context, repo string) error {
	dir := filepath.Join(t.Root, repo)
	listed, err := git.Repo{Root: dir}.List(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the files in %s: %w", dir, err)
	}
	untracked := slices.DeleteFunc(listed.Untracked, func(name string) bool {
		return !strings.HasSuffix(name, "/") && t.isByproduct(filepath.Join(repo, name))
	})
	folders := map[string]bool{repo: true}
	for _, name := range slices.Concat(untracked, listed.Tracked) {
		path := filepath.Join(repo, name)
		info, err := os.Lstat(filepath.Join(t.Root, path))
		switch {
		case err != nil: // deleted, and not yet committed
		case info.IsDir() && exists(filepath.Join(t.Root, path, ".git")):
			if err := t.listTracked(ctx, path); err != nil {
				return err
			}
		case !info.IsDir() && !slices.ContainsFunc(strings.Split(name, "/"), leftOut) && !t.inDependency(path, folders):
			t.Files = append(t.Files, path)
		}
	}
	for _, name := range listed.Ignored {
		if path := filepath.Join(repo, name); !t.inDependency(path, folders) && filepath.Base(path) == "vendor" {
			t.installed = append(t.installed, path)
		}
	}
	return nil
}

// inDependency reports that path is in a dependency folder, and notes that
// folder. plain remembers, by path, which are none.
func (t *Tree) inDependency(path string, plain map[string]bool) bool {
	if isPlain, known := plain[path]; known {
		return !isPlain
	}
	in := t.inDependency(filepath.Dir(path), plain)
	if !in && isDependency(filepath.Join(t.Root, path)) {
		in, t.installed = true, append(t.installed, path)
	}
	plain[path] = !in
	return in
}

func (t *Tree) walk() error {
	return filepath.WalkDir(t.Root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == t.Root {
			return err
		}
		name := path[len(t.Root)+1:]
		switch {
		case leftOut(d.Name()):
		case !d.Type().IsRegular() && isDependency(path):
			t.installed = append(t.installed, name)
		case d.IsDir():
			return nil
		default:
			t.Files = append(t.Files, name)
		}
		if d.IsDir() {
			return filepath.SkipDir
		}
		return nil
	})
}

func leftOut(name string) bool {
	return slices.Contains([]string{".git", ".promptopt", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}, name)
}

func isDependency(path string) bool {
	return filepath.Base(path) == "node_modules" || exists(filepath.Join(path, "pyvenv.cfg"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	one, errOne := os.Stat(a)
	other, errOther := os.Stat(b)
	return errOne == nil && errOther == nil && os.SameFile(one, other)
}

// within returns path relative to root, if it lies there.
func within(root, path string) (string, bool) {
	name, err := filepath.Rel(root, path)
	return name, err == nil && filepath.IsLocal(name)
}
