package change

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer/gate"
)

// What git ignores cannot be had as the base had it, so both sides of a check
// use the work tree's. This file keeps that from passing for a test of the change.

const manifests = "**/{package.json,package-lock.json,pnpm-lock.yaml,yarn.lock,bun.lock,requirements*.txt,pyproject.toml,uv.lock,poetry.lock,Pipfile.lock}"

// RefuseSharedBuild fails if the code has changed, and trials would run a build
// of it that belongs to neither side.
func (f *Files) RefuseSharedBuild(c *configs.Config) error {
	if len(f.Code) == 0 {
		return nil
	}
	if x := c.Agent.External; x != nil && x.Preset == "" {
		if i := slices.IndexFunc(x.Command, f.work.Ignores); i >= 0 {
			return fmt.Errorf("the agent runs %s, which git ignores, so the base's cannot be had; have agent.command run the source, or measure the change with `promptopt run`", x.Command[i])
		}
	}
	for _, name := range f.IgnoredCopies(c) {
		if c.Hooks.Build == "" && slices.Contains([]string{"dist", "build", "out", "target", "bin", "lib"}, filepath.Base(name)) {
			return fmt.Errorf("both sides would run the work tree's %s, which git ignores; build it in hooks.build, in place of `copy`", name)
		}
	}
	return nil
}

// IgnoredCopies lists what the suites take from the work tree under `copy`.
func (f *Files) IgnoredCopies(c *configs.Config) (names []string) {
	for _, s := range c.Suites {
		for _, name := range s.Copy {
			if f.work != nil && f.work.Ignores(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// sharedCode says why the base's side may run some of the change, or is "".
func (f *Files) sharedCode(base *configs.Config) string {
	changed := slices.Concat(f.Code, f.Tests)
	if len(changed) == 0 {
		return ""
	}
	changed = slices.DeleteFunc(changed, func(file string) bool { return !doublestar.MatchUnvalidated(manifests, filepath.ToSlash(file)) })
	if len(changed) > 0 && (len(base.Suites) == 0 || base.Hooks.Setup == "") {
		return words.List(f.Names(changed)) + " changed, and both sides ran on the dependencies that are installed now; hooks.setup can install each side's own"
	}
	words := []string{base.Hooks.Setup, base.Hooks.Build}
	for _, s := range base.Suites {
		words = slices.Concat(words, s.Command, s.Args)
	}
	if x := base.Agent.External; x != nil {
		words = slices.Concat(words, x.Command, x.Env, x.Reads)
		if x.Preset == "" && strings.Contains(filepath.ToSlash(x.Command[0]), "venv/") {
			return "Both sides ran " + x.Command[0] + ", in which the work tree's code may be installed"
		}
	}
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, f.work.Root) }) {
		return "The config has an absolute path into the work tree, which both sides used; make it relative"
	}
	return ""
}

// Doubt returns a check that refuses an acceptance which rests on an eval
// failing on both sides, where the base's side may have failed because of the change.
func (f *Files) Doubt(base *configs.Config) func(gate.Report) error {
	why := f.sharedCode(base)
	return func(r gate.Report) error {
		for _, m := range r.Evals {
			if why != "" && m.New.N() > 0 && m.New.Rate() < 1-r.Settings.GuardMargin(m.Critical)/2 {
				return fmt.Errorf("there is no verdict: %s fails on both sides, and the change may be the cause.\n%s", m.ID, why)
			}
		}
		return nil
	}
}
