package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const suiteSection = `suites:
  - runner: %s
    args: [%s]
    repeatable: false   # set to true if these tests may be run hundreds of times
`

// A foundSuite is the tests that a project has already.
type foundSuite struct {
	runner, args string
	// evals means that they are plainly evals, and not just any tests.
	evals bool
}

// findSuite returns the zero value if it finds none.
func (a *app) findSuite() foundSuite {
	has := func(glob string) bool {
		found, _ := doublestar.Glob(os.DirFS(a.dir), glob) // the globs are sound
		return len(found) > 0
	}
	if has("promptfooconfig.*") {
		return foundSuite{"promptfoo", "", true}
	}
	manifest, _ := os.ReadFile(a.path("package.json")) // it may be absent
	const scripts = "*.{test,spec,eval}.{js,jsx,mjs,cjs,ts,tsx,mts}"
	runners := []struct {
		name, files, args string
		used              bool
	}{
		{"pytest", "{test_*,*_test}.py", "%s", true},
		{"vitest", scripts, "%s", strings.Contains(string(manifest), `"vitest"`)},
		{"jest", scripts, "%s", strings.Contains(string(manifest), `"jest"`)},
		{"go", "*_test.go", "./%s/...", a.exists("go.mod")},
	}
	for _, dir := range []string{"evals", "eval", "tests/evals", "test/evals", "tests", "test", "__tests__", "src", "internal", "."} {
		for _, r := range runners {
			switch {
			case r.used && dir == "." && has(r.files):
				return foundSuite{runner: r.name}
			case r.used && dir != "." && has(dir+"/**/"+r.files):
				return foundSuite{r.name, fmt.Sprintf(r.args, dir), strings.Contains(dir, "eval")}
			}
		}
	}
	return foundSuite{}
}

// withSuite fits the starter files, of which the first is the config, to the
// project's own tests, and says what it found. Those replace the starter evals
// if they are evals and the prompt is known; otherwise they are only suggested.
func (a *app) withSuite(files []newFile, model, baseURL, prompt string) (_ []newFile, note string) {
	s := a.findSuite()
	if s.runner == "" {
		return files, ""
	}
	section := fmt.Sprintf(suiteSection, s.runner, s.args)
	if !s.evals || slices.ContainsFunc(files, func(f newFile) bool { return f.name == prompt }) {
		for line := range strings.Lines(section) {
			files[0].content = append(files[0].content, "# "+line...)
		}
		return files, fmt.Sprintf("Found %s tests. If they run your agent, uncomment `suites` in the config, and name the agent's own prompt there.", s.runner)
	}
	config := fmt.Appendf(nil, "prompt: %s\n%srewriter:\n  model: %s\n", scalar(filepath.ToSlash(prompt)), section, scalar(model))
	if baseURL != "" {
		config = fmt.Appendf(config, "  base_url: %s\n", scalar(baseURL))
	}
	return []newFile{{files[0].name, config}}, fmt.Sprintf("Found a %s suite. If it is safe to run hundreds of times, set `repeatable: true` in the config.", s.runner)
}
