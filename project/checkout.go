package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
)

// errNoConfig means that a commit has no config in the project's folder.
var errNoConfig = errors.New("no config")

// configIn returns the path of the config in a checkout.
func configIn(checkout *git.Checkout) (string, error) {
	path, err := configs.Find(checkout.Dir())
	if errors.Is(err, configs.ErrNotFound) || errors.Is(err, os.ErrNotExist) || err == nil && filepath.Dir(path) != checkout.Dir() {
		return "", errNoConfig
	}
	return path, badinput.Mark(err)
}

// in returns the project as a checkout of its repository has it. The error may be errNoConfig.
func (p *Project) in(checkout *git.Checkout) (*Project, error) {
	path, err := configIn(checkout)
	if err != nil {
		return nil, err
	}
	cfg, err := configs.LoadCopy(path, p.Config.Dir, p.options.Flags)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	cfg.PR = p.Config.PR               // whose token the checkout's suites must not see
	cfg.Retention = p.Config.Retention // since the store is the user's
	other := &Project{newFolder(p.shared, cfg, p.Config.Dir), p.Store}
	for _, name := range other.source.Files() {
		if _, err := os.Stat(filepath.Join(cfg.Dir, name)); err == nil && !checkout.Holds(filepath.Join(cfg.Dir, name)) {
			return nil, badinput.Errorf("the prompt's file %s lies outside the repository, or a link leads there, so a commit does not decide its text; move it in, or make the link relative", name)
		}
	}
	return other, needFiles(checkout, cfg)
}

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
