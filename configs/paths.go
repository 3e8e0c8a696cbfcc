package configs

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// localizePaths respells the config's paths relative to its folder. One that is
// absolute, or that leaves the project and comes back, would lead from every
// checkout and scratch copy to the original in home.
func (c *Config) localizePaths(home string) error {
	for i, spec := range c.Prompt {
		c.Prompt[i].File = relativeTo(home, spec.File)
	}
	if home == c.Dir {
		return nil
	}
	for _, s := range c.Suites {
		c.localizeWords(home, s.Dir, s.Command, s.Args, s.List)
	}
	if x := c.Agent.External; x != nil {
		c.localizeWords(home, ".", x.Command, x.Reads)
	}
	return errors.Join(c.localizeItems(home, &c.Evals), c.localizeItems(home, &c.Agent.Tools))
}

// relativeTo returns the plainest way from dir to a path, which may be relative to dir already.
func relativeTo(dir, path string) string {
	if filepath.IsLocal(path) {
		return path
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if realDir, err := filepath.EvalSymlinks(dir); err == nil {
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			dir, path = realDir, filepath.Join(parent, filepath.Base(path))
		}
	}
	if name, err := filepath.Rel(dir, path); err == nil {
		return name
	}
	return path
}

// counterpart returns the checkout's own file for a path or glob of the user's
// tree, relative to the config. It has none for a file that git ignores, or
// that lies outside the project.
func (c *Config) counterpart(home, path string) (name string, found bool) {
	name = relativeTo(home, path)
	fixed := filepath.ToSlash(name)
	if strings.ContainsAny(fixed, "*?[{") {
		fixed, _ = doublestar.SplitPattern(fixed)
	}
	own, err := os.Stat(filepath.Join(c.Dir, fixed))
	original, _ := os.Stat(filepath.Join(home, fixed))
	return name, err == nil && !os.SameFile(own, original)
}

// localizeWords respells the absolute paths among the words of commands that run in dir.
func (c *Config) localizeWords(home, dir string, commands ...[]string) {
	for _, words := range commands {
		for i, word := range words {
			if name, found := c.counterpart(home, word); found && filepath.IsAbs(word) {
				name, _ = filepath.Rel(filepath.Join(c.Dir, dir), filepath.Join(c.Dir, name)) // both are absolute
				words[i] = "./" + filepath.ToSlash(name)
			}
		}
	}
}

// localizeItems respells the items of a list that are paths.
func (c *Config) localizeItems(home string, list *yamlfile.Node) error {
	var items []any
	changed := false
	for _, item := range list.List() {
		path, _ := item.Text()
		if name, found := c.counterpart(home, path); found && path != "" && name != path {
			items, changed = append(items, name), true
		} else {
			items = append(items, item.JSON())
		}
	}
	if !changed {
		return nil
	}
	data, err := json.Marshal(items)
	if err == nil {
		*list, err = yamlfile.Parse(list.File(), data)
	}
	return err
}
