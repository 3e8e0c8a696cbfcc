package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Submodule returns the path of the submodule that a file lies in, through any
// links, or "". The file's name is relative to Dir.
func (c *Checkout) Submodule(name string) string {
	path := filepath.Join(c.Dir(), name)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	for _, e := range c.submodules {
		if strings.HasPrefix(path, filepath.Join(c.Root, e.path)+string(filepath.Separator)) {
			return e.path
		}
	}
	return ""
}

// fillSubmodule fills in one that the parent's commit records, or else notes the
// gap. It returns the paths of its symbolic links.
func (c *Checkout) fillSubmodule(ctx context.Context, parent *tree, commit string, e entry) []string {
	t := &tree{dir: filepath.Join(parent.dir, e.path), path: filepath.Join(parent.path, e.path)}
	name := filepath.ToSlash(t.path)
	clones := c.clonesOf(ctx, parent, commit, e)
	if len(clones) == 0 {
		c.lack(t.path, "the submodule %s is not initialised; run `git submodule update --init --recursive` on the newest base branch", name)
		return nil
	}
	var err error
	if i := slices.IndexFunc(clones, func(clone string) bool { return t.in(clone).has(ctx, e.hash) }); i >= 0 {
		t.source = clones[i]
	} else {
		t.source = clones[0]
		err = t.fetch(ctx, e.hash)
	}
	var links []string
	if err == nil {
		links, err = c.write(ctx, t, e.hash)
	}
	if err != nil {
		c.lack(t.path, "commit %.10s of the submodule %s cannot be had (%v); push it to the submodule's remote, or fetch it in %[2]s", e.hash, name, err)
	}
	return links
}

// clonesOf returns the git folders that the user has for a submodule. The
// address in .gitmodules is never used, since a commit could name any.
func (c *Checkout) clonesOf(ctx context.Context, parent *tree, commit string, e entry) (clones []string) {
	places := []string{filepath.Join(c.from.Root, parent.path, e.path, ".git")}
	// One that has moved, or that the work tree leaves out, is kept under its name.
	paths, _ := parent.git(ctx, "config", "--null", "--blob", commit+":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for line := range strings.SplitSeq(paths, "\x00") {
		key, path, _ := strings.Cut(line, "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		if path == e.path && filepath.IsLocal(name) {
			places = append(places, filepath.Join(parent.source, "modules", name), filepath.Join(parent.common, "modules", name))
		}
	}
	for _, place := range slices.Compact(places) {
		if dir, err := run(ctx, parent.dir, nil, "rev-parse", "--resolve-git-dir", place); err == nil {
			clones = append(clones, dir)
		}
	}
	return clones
}

func (t tree) in(source string) *tree {
	t.source = source
	return &t
}

func (t *tree) has(ctx context.Context, commit string) bool {
	_, err := t.git(ctx, "cat-file", "-e", commit+"^{commit}")
	return err == nil
}

// fetch gets a commit from the source's own remotes, and moves none of the user's refs.
func (t *tree) fetch(ctx context.Context, commit string) error {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	remotes, err := t.git(ctx, "remote")
	if err != nil {
		return err
	}
	err = errors.New("it has no remote")
	for remote := range strings.FieldsSeq(remotes) {
		// Not every server hands out a commit by its hash.
		for _, refspec := range []string{"+" + commit + ":refs/promptopt/recorded", "+refs/heads/*:refs/promptopt/heads/*"} {
			_, err = t.git(ctx, fetchArgs(remote, refspec)...)
			if t.has(ctx, commit) {
				return nil
			}
		}
		err = cmp.Or(err, fmt.Errorf("%s does not have it", remote))
	}
	return err
}
