package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// untestedFiles names the base's files that the work tree alters or drops, where
// a check runs the team's own code, and so takes them from the base. root is
// where the base was exported. The prompt's text and the tools are tested, and
// the config is reported on by setting.
func untestedFiles(base, work *project, root string) (names []string, err error) {
	if base == work || len(base.cfg.Suites) == 0 && base.cfg.Agent.External == nil {
		return nil, nil
	}
	before, err := base.source.Surroundings(base.cfg.Dir)
	if err != nil {
		return nil, err
	}
	after, err := work.source.Surroundings(work.cfg.Dir)
	if err != nil {
		return nil, err
	}
	covered := []string{filepath.Base(base.cfg.Path)}
	for _, n := range base.cfg.Agent.Tools.List() {
		if name, err := n.Text(); err == nil {
			covered = append(covered, filepath.ToSlash(filepath.Clean(name)))
		}
	}
	err = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		name, err := filepath.Rel(base.cfg.Dir, path)
		name = filepath.ToSlash(name)
		switch around, holdsPrompt := before[name]; {
		case slices.Contains(covered, name):
		case holdsPrompt && around != after[name], !holdsPrompt && !sameContent(path, filepath.Join(work.cfg.Dir, name)):
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// sameContent does not hold line ends against a file, since git may convert them.
func sameContent(a, b string) bool {
	x, errX := os.ReadFile(a)
	y, errY := os.ReadFile(b)
	lf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	return errX == nil && errY == nil && bytes.Equal(lf(x), lf(y))
}
