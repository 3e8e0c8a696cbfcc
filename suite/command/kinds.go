package command

import (
	"embed"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/suite/scratch"
)

//go:embed reporters/*.py reporters/*.mjs
var reporters embed.FS

// A kind is how one test runner is driven.
type kind struct {
	// command returns a job's command line, and may add to its environment.
	command func(*job) []string
	read    func(*job) report
	// describe, if set, fills in descriptions that the report lacks.
	describe func(*scratch.Tree, []test)
	batched  bool
	// streams means that the report can be read while it is written.
	streams bool
	// listsByRunning means that the tests are known only once they have run.
	listsByRunning bool
}

func kindOf(s Settings) (kind, error) {
	switch s.Runner {
	case "pytest":
		return kind{command: pytest, read: readEvents, batched: true, streams: true}, nil
	case "vitest":
		return kind{command: vitest, read: readEvents, batched: true, streams: true}, nil
	case "jest":
		return kind{command: jest, read: readEvents, batched: true, streams: true}, nil
	case "go":
		return kind{command: goTest, read: readGoTest, describe: describeGoTests, batched: true, streams: true, listsByRunning: s.Subtests}, nil
	case "promptfoo":
		return kind{command: promptfoo, read: readPromptfoo, batched: true, listsByRunning: true}, nil
	case "command":
		if len(s.Evals)+len(s.List) > 0 {
			return kind{command: eachCommand, read: readExit}, nil
		}
		return kind{command: junitCommand, read: readJUnit, batched: true, listsByRunning: true}, nil
	}
	return kind{}, fmt.Errorf("there is no runner %q", s.Runner)
}

// program returns the suite's own command, or else the usual one.
func (j *job) program(usual ...string) []string {
	if len(j.Command) > 0 {
		return j.Command
	}
	return usual
}

func (j *job) reporter(name string) string { return filepath.Join(j.workCopy.Aside, "reporters", name) }

// pytest puts the suite's folder on the module path, as `python -m pytest` does.
func pytest(j *job) []string {
	path := slices.DeleteFunc([]string{j.env.Get("PYTHONPATH"), j.dir, j.reporter("")}, func(s string) bool { return s == "" })
	j.env = j.env.With("PYTHONPATH="+strings.Join(path, string(filepath.ListSeparator)), "PROMPTOPT_REPORT="+j.path(reportFile))
	usual := []string{"pytest"}
	if _, err := j.env.LookPath(j.dir, "pytest"); err != nil {
		usual = []string{"python3", "-m", "pytest"}
	}
	args := slices.Concat(j.program(usual...), []string{"-p", "promptopt_pytest", "-o", "cache_dir=" + j.path("cache"), "--capture=fd", "--tb=short"}, j.Args)
	if j.listing() {
		return append(args, "--collect-only", "-q")
	}
	j.env = j.env.With("PROMPTOPT_SELECTION=" + j.path(selectionFile))
	return append(args, "--continue-on-collection-errors")
}

func vitest(j *job) []string {
	j.env = j.env.With("PROMPTOPT_REPORT="+j.path(reportFile), "PROMPTOPT_SELECTION="+j.path(selectionFile))
	return slices.Concat(j.program("vitest", "run"), j.Args, j.files(func(s string) string { return s }), []string{
		"--reporter=" + j.reporter("vitest.mjs"), "--retry=0", "--bail=0", "--no-cache", "--coverage.enabled=false", "--testNamePattern=" + j.titlePattern(),
	})
}

func jest(j *job) []string {
	j.env = j.env.With("PROMPTOPT_REPORT="+j.path(reportFile), "PROMPTOPT_SELECTION="+j.path(selectionFile))
	return slices.Concat(j.program("jest"), j.Args, j.projects(), []string{
		"--reporters=" + j.reporter("jest.mjs"), "--bail=0", "--ci", "--randomize=false", "--verbose=false", "--coverage=false", "--watchman=false",
		"--cacheDirectory=" + filepath.Join(j.workCopy.Aside, "jest"), "--testNamePattern=" + j.titlePattern(),
	}, j.files(regexp.QuoteMeta))
}

// projects selects the tests' Jest projects, unless one has no name.
func (j *job) projects() (flags []string) {
	for _, t := range j.tests {
		if t.Project == "" || strings.HasPrefix(t.Project, "-") {
			return nil
		}
		if flag := "--selectProjects=" + t.Project; !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}

func (j *job) files(quote func(string) string) (files []string) {
	for _, t := range j.tests {
		if file := quote(t.File); !slices.Contains(files, file) && !strings.HasPrefix(file, "-") {
			files = append(files, file)
		}
	}
	return files
}

// titlePattern matches the job's tests, however a runner joins their titles.
// To list, it matches nothing: the report then has every test as skipped, even
// those that the runner's own listing leaves out.
func (j *job) titlePattern() string {
	if j.listing() {
		return `^\b$`
	}
	var names []string
	for _, t := range j.tests {
		names = append(names, strings.Join(quoted(t.Titles), "(?: > | )"))
	}
	names = slices.Compact(names)
	return "^ ?(?:" + strings.Join(names, "|") + ")$"
}

func quoted(texts []string) []string {
	patterns := make([]string, len(texts))
	for i, text := range texts {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(text), "\n", `\n`)
	}
	return patterns
}
