package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A gap is a place where a checkout lacks what its commit stands for.
type gap struct {
	// path is relative to the checkout's top.
	path string
	// why gives the cause and the remedy.
	why error
}

func (c *Checkout) lack(path, format string, args ...any) {
	c.gaps = append(c.gaps, gap{path, fmt.Errorf(format, args...)})
}

// Lacks says what is missing at, above or below some paths, and what to do about
// it: a submodule, a file in Git LFS, or the target of a link. A path may be a
// glob. It is relative to Dir, or else absolute, in the checkout or the work tree.
func (c *Checkout) Lacks(paths ...string) error {
	for _, path := range paths {
		name, inside := c.name(path)
		for _, g := range c.gaps {
			if inside && overlap(name, g.path) {
				return g.why
			}
		}
	}
	return nil
}

// name returns the way from the top to a path that is absolute or relative to Dir.
func (c *Checkout) name(path string) (name string, inside bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir(), path)
	}
	for _, root := range []string{c.Root, c.from.Root} {
		if name, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(name) {
			return name, true
		}
	}
	return "", false
}

// overlap reports that a glob could match a path, a folder above it or a file below it.
func overlap(glob, path string) bool {
	patterns, names := strings.Split(filepath.ToSlash(glob), "/"), strings.Split(filepath.ToSlash(path), "/")
	for i, pattern := range patterns[:min(len(patterns), len(names))] {
		if pattern == "." || pattern == "**" || strings.Count(pattern, "{") > strings.Count(pattern, "}") {
			return true
		}
		if pattern != names[i] && !doublestar.MatchUnvalidated(pattern, names[i]) {
			return false
		}
	}
	return true
}

// followLinks adds the links that lead to a gap, and those that lead out of the
// repository to something which only the work tree has beside it.
func (c *Checkout) followLinks(links []string) {
	for known := -1; known < len(c.gaps); {
		known = len(c.gaps)
		links = slices.DeleteFunc(links, c.linksToGap)
	}
}

func (c *Checkout) linksToGap(link string) bool {
	path := filepath.Join(c.Root, link)
	target, err := os.Readlink(path)
	if err != nil {
		return false
	}
	if !filepath.IsAbs(target) && !filepath.IsLocal(filepath.Join(filepath.Dir(link), target)) {
		if _, err := os.Stat(filepath.Join(c.from.Root, filepath.Dir(link), target)); err != nil {
			return false
		}
		c.lack(link, "the link %s leads out of the repository, to %s, which no commit holds; commit those files, or make them a submodule", filepath.ToSlash(link), target)
		return true
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	why := c.Lacks(target)
	if why != nil {
		c.gaps = append(c.gaps, gap{link, why})
	}
	return why != nil
}
