package main

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/scratch"
)

// fileChanges are the files in which the work tree differs from a commit.
type fileChanges struct {
	repo       git.Repo
	commit     string
	work, base *scratch.Tree
	// code is what the change takes from the work tree. tests belong to the
	// suites, and would let a change loosen its own test if it could take them.
	code, tests []string
	// newTests are files of tests that the base lacks, and so are not run.
	newTests []string
	// helpers reports that some of tests could bear on any eval.
	helpers bool
}

// Globs for the files of tests, and for what lies around them.
const (
	testFiles   = "**/{test_*.py,*_test.{py,go},*.{test,spec,eval}.{js,jsx,mjs,cjs,ts,tsx,mts,cts},*.snap}"
	testHelpers = "**/{{test,tests,__tests__,testdata,eval,evals,spec,fixtures}/**,conftest.py,pytest.ini,tox.ini,vitest.*,jest.*,*promptfoo*}"
	// promptfoo keeps tests and assertions in files of any name.
	promptfooFiles = "**/{*.{yaml,yml,json,jsonl,csv,xlsx},*assert*}"
)

// sort finds the changed files, and parts them into code and tests. It leaves
// out the config and the native evals, which are compared by what they say, the
// prompt's text, and files of tests that the base lacks.
func (f *fileChanges) sort(base, work *project, evals []suite.Eval) error {
	if f.base == nil {
		return nil
	}
	before, err := base.source.Surroundings(base.cfg.Dir)
	if err != nil {
		return err
	}
	after, err := work.source.Surroundings(work.cfg.Dir)
	if err != nil {
		return err
	}
	baseEvals, _ := native.Files(base.cfg.Dir, base.cfg.Evals, base.cfg.Agent.Tools)
	workEvals, tools := native.Files(work.cfg.Dir, work.cfg.Evals, work.cfg.Agent.Tools)
	compared := slices.Concat(baseEvals, workEvals, []string{filepath.Base(base.cfg.Path), filepath.Base(work.cfg.Path)})
	promptFiles := promptTargets(work)
	for _, file := range f.work.Changes(f.base) {
		name := f.work.Name(file)
		spelt, holdsPrompt := promptFiles[name]
		around, heldPrompt := before[spelt]
		holdsTests := slices.ContainsFunc(evals, func(e suite.Eval) bool { return inFile(e, name) })
		switch {
		case slices.Contains(tools, name), holdsPrompt && !heldPrompt:
			f.code = append(f.code, file)
		case holdsPrompt && around == after[spelt], slices.Contains(compared, name), !holdsPrompt && !runsOwnCode(work.cfg):
		case len(base.cfg.Suites) > 0 && !f.base.Has(file) && doublestar.MatchUnvalidated(testFiles, name):
			f.newTests = append(f.newTests, file)
		case len(base.cfg.Suites) > 0 && holdsTests, belongsToTests(base.cfg, name):
			f.tests, f.helpers = append(f.tests, file), f.helpers || !holdsTests || f.isImported(file)
		default:
			f.code = append(f.code, file)
		}
	}
	return nil
}

// promptTargets gives the name under `prompt` for each file that holds the
// prompt, and for each that one of those links to.
func promptTargets(p *project) map[string]string {
	targets := map[string]string{}
	dir, _ := filepath.EvalSymlinks(p.cfg.Dir) // the prompt has been read from there
	for _, name := range p.source.Files() {
		target, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
		target, _ = filepath.Rel(dir, target)
		targets[name], targets[filepath.ToSlash(target)] = name, name
	}
	return targets
}

// inFile reports that a test's id names a file, as those of pytest, Vitest and Jest do.
func inFile(e suite.Eval, name string) bool {
	base := path.Base(name)
	for _, id := range []string{"/" + e.ID, strings.Replace(e.ID, ":", "/", 1)} { // the second is less a suite's name
		if strings.Contains(id, "/"+base+"::") || strings.Contains(id, "/"+base+" > ") {
			return true
		}
	}
	return false
}

func belongsToTests(c *configs.Config, name string) bool {
	return slices.ContainsFunc(c.Suites, func(s configs.Suite) bool {
		named := func(word string) bool {
			word = filepath.ToSlash(filepath.Join(s.Dir, word))
			return name == word || strings.HasPrefix(name, word+"/") && word != filepath.ToSlash(filepath.Clean(s.Dir))
		}
		return slices.ContainsFunc(strings.Fields(strings.Join(slices.Concat(s.Command, s.Args, s.List), " ")), named) ||
			doublestar.MatchUnvalidated(testFiles, name) || doublestar.MatchUnvalidated(testHelpers, name) ||
			s.Runner == "promptfoo" && doublestar.MatchUnvalidated(promptfooFiles, name)
	})
}

// isImported reports that another file in the same language names a file's module.
func (f *fileChanges) isImported(file string) bool {
	module := []byte(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	return slices.ContainsFunc(f.work.Files, func(other string) bool {
		if other == file || filepath.Ext(other) != filepath.Ext(file) {
			return false
		}
		text, _ := os.ReadFile(filepath.Join(f.work.Root, other)) // one that cannot be read imports nothing
		return bytes.Contains(text, module)
	})
}

// holdTest reports that an eval lies in one of the changed files of tests.
func (f *fileChanges) holdTest(e suite.Eval) bool {
	return slices.ContainsFunc(f.names(f.tests), func(name string) bool { return inFile(e, name) })
}

func (f *fileChanges) names(files []string) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = f.work.Name(file)
	}
	return names
}
