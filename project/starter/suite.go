package starter

import (
	"fmt"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/promptopt/promptopt/configs"
)

const suiteTemplate = `prompt: %s
suites:
  - runner: %s
    args: [%s]
    repeatable: false   # set to true if these tests may be run hundreds of times
rewriter:
  model: %s
`

// A foundSuite is the tests that a project has already.
type foundSuite struct {
	runner, args string
	// evals means that they are plainly evals, and not just any tests.
	evals bool
}

// findSuite returns the zero value if it finds none.
func (f folder) findSuite() foundSuite {
	has := func(glob string) bool {
		found, _ := doublestar.Glob(os.DirFS(string(f)), glob) // the globs are sound
		return len(found) > 0
	}
	if has("promptfooconfig.*") {
		return foundSuite{"promptfoo", "", true}
	}
	manifest, _ := os.ReadFile(f.path("package.json")) // it may be absent
	const scripts = "*.{test,spec,eval}.{js,jsx,mjs,cjs,ts,tsx,mts}"
	runners := []struct {
		name, files, args string
		used              bool
	}{
		{"pytest", "{test_*,*_test}.py", "%s", true},
		{"vitest", scripts, "%s", strings.Contains(string(manifest), `"vitest"`)},
		{"jest", scripts, "%s", strings.Contains(string(manifest), `"jest"`)},
		{"go", "*_test.go", "./%s/...", f.exists("go.mod")},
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

// suiteConfig returns a config whose evals are the project's own tests.
func (f folder) suiteConfig(s foundSuite, o Options) newFile {
	config := fmt.Appendf(nil, suiteTemplate, f.promptSetting(o.Prompt), s.runner, s.args, scalar(o.Model))
	if o.BaseURL != "" {
		config = fmt.Appendf(config, "  base_url: %s\n", scalar(o.BaseURL))
	}
	return newFile{configs.FileName, config}
}

// note says what is left to do once the config is written.
func (s foundSuite) note() string {
	note := fmt.Sprintf("Found a %s suite. If it is safe to run hundreds of times, set `repeatable: true` in the config.", s.runner)
	if !s.evals {
		note += " If these tests do not run your agent, delete the config and run `init --starter`."
	}
	return note
}
