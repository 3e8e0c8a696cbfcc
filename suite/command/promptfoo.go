package command

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

const promptfooFile = "results.json"

// promptfoo selects by description, so a test without one takes the whole config.
func promptfoo(j *job) []string {
	j.env = j.env.With("PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_CONFIG_DIR="+filepath.Join(j.bench.Aside, "promptfoo"),
		"NODE_COMPILE_CACHE="+filepath.Join(j.bench.Aside, "node")) // most of its start goes on compiling itself
	args := slices.Concat(j.program("promptfoo", "eval"), j.Args, []string{
		"--no-cache", "--repeat=1", "--no-write", "--no-share", "--no-table", "--no-progress-bar", "--output", j.path(promptfooFile),
	})
	var descriptions []string
	for _, t := range j.tests {
		descriptions = append(descriptions, t.Description)
	}
	if j.listing() || slices.Contains(descriptions, "") {
		return args
	}
	return append(args, "--filter-pattern=^(?:"+strings.Join(quoted(descriptions), "|")+")$")
}

type promptfooResult struct {
	Success       bool
	FailureReason int
	Error         string
	LatencyMs     float64
	Response      struct{ Output json.RawMessage }
	GradingResult struct{ Reason string }
	TestCase      struct {
		Description string
		Vars        map[string]json.RawMessage
	}
}

// readPromptfoo makes one eval of a test's results on all prompts and providers.
func readPromptfoo(j *job) (r report) {
	var file struct {
		Results struct{ Results []promptfooResult }
	}
	data, err := os.ReadFile(j.path(promptfooFile))
	if err != nil {
		return r
	}
	if err := json.Unmarshal(data, &file); err != nil {
		r.problem = "its report cannot be read: " + err.Error()
		return r
	}
	for _, p := range file.Results.Results {
		var vars []string
		for _, name := range slices.Sorted(maps.Keys(p.TestCase.Vars)) {
			vars = append(vars, name+": "+plain(p.TestCase.Vars[name]))
		}
		e := event{test: test{Description: p.TestCase.Description}, Outcome: suite.Error, Message: cmp.Or(p.Error, p.GradingResult.Reason), Seconds: p.LatencyMs / 1000}
		if e.ID = strings.Join(strings.Fields(e.Description), " "); e.ID == "" {
			words := strings.Fields(strings.Join(vars, ", "))
			e.ID = strings.Join(append(words[:min(len(words), 8)], digest(vars)[:6]), " ")
		}
		const failedAssertion = 1
		if p.Success {
			e.Outcome = suite.Pass
		} else if p.FailureReason == failedAssertion {
			e.Outcome = suite.Fail
		}
		e.messages = []llm.Message{{Role: llm.User, Content: strings.Join(vars, "\n")}, {Role: llm.Assistant, Content: plain(p.Response.Output)}}
		r.add(e)
	}
	return r
}

// plain returns a JSON string's text, and any other value as it is written.
func plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
