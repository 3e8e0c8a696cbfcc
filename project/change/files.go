package change

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/scratch"
)

// Files are those in which a work tree differs from its base, relative to the
// top of the repository. The zero value has none.
type Files struct {
	// Code is what the changed side takes from the work tree. Tests belong to the
	// suites, and would let a change loosen its own test if it could take them.
	Code, Tests []string
	// NewTests are files of tests that the base lacks, and so are not run.
	NewTests []string
	// Helpers reports that some of Tests could bear on any eval.
	Helpers bool

	work *scratch.Tree
}

// Globs for the files of tests, and for what lies around them.
const (
	testFiles   = "**/{test_*.py,*_test.{py,go},*.{test,spec,eval}.{js,jsx,mjs,cjs,ts,tsx,mts,cts},*.snap}"
	testHelpers = "**/{{test,tests,__tests__,testdata,eval,evals,spec,fixtures}/**,conftest.py,pytest.ini,tox.ini,vitest.*,jest.*,*promptfoo*}"
	// promptfoo keeps tests and assertions in files of any name.
	promptfooFiles = "**/{*.{yaml,yml,json,jsonl,csv,xlsx},*assert*}"
)

// A Side is a config with the files around it.
type Side struct {
	*configs.Config
	Tree *scratch.Tree
}

// FindFiles parts the changed files into code and tests, given the base's evals.
// It leaves out the config and the native evals, which are compared by what
// they say, and the prompt's text.
func FindFiles(base, work Side, evals []suite.Eval) (*Files, error) {
	f := &Files{work: work.Tree}
	before, err := prompts.NewSource(base.Prompt).Surroundings(base.Dir)
	if err != nil {
		return nil, err
	}
	after, err := prompts.NewSource(work.Prompt).Surroundings(work.Dir)
	if err != nil {
		return nil, err
	}
	baseEvals, _ := native.Files(base.Dir, base.Evals, base.Agent.Tools)
	workEvals, tools := native.Files(work.Dir, work.Evals, work.Agent.Tools)
	compared := slices.Concat(baseEvals, workEvals, []string{filepath.Base(base.Path), filepath.Base(work.Path)})
	promptFiles := promptTargets(work.Config)
	for _, file := range work.Tree.Changes(base.Tree) {
		name := f.work.Name(file)
		spelt, holdsPrompt := promptFiles[name]
		around, heldPrompt := before[spelt]
		holdsTests := slices.ContainsFunc(evals, func(e suite.Eval) bool { return inFile(e, name) })
		switch {
		case slices.Contains(tools, name), holdsPrompt && !heldPrompt:
			f.Code = append(f.Code, file)
		case holdsPrompt && around == after[spelt], slices.Contains(compared, name), !holdsPrompt && !work.RunsOwnCode():
		case len(base.Suites) > 0 && !base.Tree.Has(file) && doublestar.MatchUnvalidated(testFiles, name):
			f.NewTests = append(f.NewTests, file)
		case len(base.Suites) > 0 && holdsTests, belongsToTests(base.Config, name):
			f.Tests, f.Helpers = append(f.Tests, file), f.Helpers || !holdsTests || f.isImported(file)
		default:
			f.Code = append(f.Code, file)
		}
	}
	return f, nil
}

// promptTargets gives the name under `prompt` for each file that holds the
// prompt, and for each that one of those links to.
func promptTargets(c *configs.Config) map[string]string {
	targets := map[string]string{}
	dir, _ := filepath.EvalSymlinks(c.Dir) // the prompt has been read from there
	for _, name := range prompts.NewSource(c.Prompt).Files() {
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
	return slices.ContainsFunc(c.Suites, func(s command.Settings) bool {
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
func (f *Files) isImported(file string) bool {
	module := []byte(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	return slices.ContainsFunc(f.work.Files, func(other string) bool {
		if other == file || filepath.Ext(other) != filepath.Ext(file) {
			return false
		}
		text, _ := os.ReadFile(filepath.Join(f.work.Root, other)) // one that cannot be read imports nothing
		return bytes.Contains(text, module)
	})
}

// HoldTest reports that an eval lies in one of the changed files of tests.
func (f *Files) HoldTest(e suite.Eval) bool {
	return slices.ContainsFunc(f.Names(f.Tests), func(name string) bool { return inFile(e, name) })
}

// Names gives the paths of some of the files from the config's folder.
func (f *Files) Names(files []string) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = f.work.Name(file)
	}
	return names
}
