package main

import (
	"path/filepath"
	"slices"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
)

// needFiles refuses a checkout that lacks something which its config's trials
// could read. An eval that is not there would stop guarding without a word.
func needFiles(base *git.Checkout, cfg *configs.Config) error {
	if err := base.Lacks(namedPaths(cfg)...); err != nil {
		return badinput.Errorf("the project's files are not all there: %w", err)
	}
	for _, s := range cfg.Suites {
		if err := base.Lacks(base.Root); err != nil && len(s.Inputs) == 0 {
			return badinput.Errorf("%s: the suite could read any file of the repository, and %w; or, if the suite does not read that, list what it does under `inputs`", s.Where, err)
		}
	}
	return nil
}

// namedPaths lists all in a config that may be a path or a glob.
func namedPaths(cfg *configs.Config) (paths []string) {
	for _, spec := range cfg.Prompt {
		paths = append(paths, spec.File)
	}
	for _, n := range slices.Concat(cfg.Evals.List(), cfg.Agent.Tools.List()) {
		if text, err := n.Text(); err == nil && text != "" {
			paths = append(paths, text)
		}
	}
	if x := cfg.Agent.External; x != nil {
		paths = slices.Concat(paths, x.Command, x.Reads)
	}
	for _, s := range cfg.Suites {
		paths = append(paths, s.Inputs...)
		for _, word := range slices.Concat(s.Command, s.Args) {
			paths = append(paths, filepath.Join(s.Dir, word))
		}
	}
	return paths
}
