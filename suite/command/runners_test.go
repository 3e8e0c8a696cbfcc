//go:build integration && linux

package command_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/suite/command"
)

// These tests drive the real runners, which .ci/runners/with puts on PATH.

func TestPytest(t *testing.T) {
	t.Parallel()
	p := fromTestdata(t, "pytest")
	s := command.Settings{Runner: "pytest", Args: []string{"evals"}}
	var ran func() string
	s.Env, ran = tally(t)
	loaded := p.load(s)
	equal(t, description(t, loaded, "evals/test_agent.py::test_reads"), "The agent runs the tests.")
	p.expect(loaded, p.version(), "test_reads | fail | no tests were run | the agent called ls", "[c::d] | pass",
		"strict | fail | a known bug", "lenient | fail", "unittest | fail", "never | skip", "gated | skip | set RUN_EVALS",
		"setup | error | no database", "outage | error | slow down", "subtests | fail | inner is wrong")
	equal(t, ran(), "reads c::d")
	p.expect(loaded, p.version("tests"), "test_reads | pass", "strict | pass", "lenient | pass", "unittest | pass")
	p.expect(loaded, p.version("EXIT"), "[a b] | pass", "trouble | error | status 0", "last | not-run")

	s.Env, s.TimeLimit = append(s.Env, "RUN_EVALS=1"), 15*time.Second
	p.expect(p.load(s), p.version("HANG"), "gated | pass", "trouble | fail | time limit", "last | not-run")

	p.write("evals/test_broken.py", "import absent")
	_, err := p.tryLoad(s, nil)
	wantError(t, err, "cannot list", "No module named 'absent'")
}

func TestVitestAndJest(t *testing.T) {
	for runner, args := range map[string][]string{"vitest": {"--globals"}, "jest": {"evals"}} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			p := fromTestdata(t, "javascript")
			s := command.Settings{Runner: runner, Args: args}
			var ran func() string
			s.Env, ran = tally(t)
			loaded := p.load(s)
			const reads = "evals/agent.test.js > agent > reads (a+b) $1?"
			equal(t, description(t, loaded, reads), "agent reads (a+b) $1?")
			p.expect(loaded, p.version(), reads+" | fail | tests | the agent called ls", "known bug | fail", "gated | skip", "outage | error", "lucky | fail")
			if runner == "vitest" { // Jest reports it as a failure
				p.expect(loaded, p.version(), "unprepared | error | no database")
			}
			ran()
			p.expect(loaded, p.version("tests"), reads+" | pass", "known bug | pass")
			equal(t, ran(), "reads")
			p.expect(loaded, p.version("VANISH"), "vanishes | error | no result")
			s.TimeLimit = 20 * time.Second
			p.expect(p.load(s), p.version("HANG"), "blocks | fail | time limit")

			p.write("evals/broken.test.js", `require("./absent")`)
			_, err := p.tryLoad(s, nil)
			wantError(t, err, "cannot list", "absent")
		})
	}
}

// promptfoo sends an event even with telemetry off, so it gets no network.
func TestPromptfoo(t *testing.T) {
	t.Parallel()
	p := fromTestdata(t, "promptfoo")
	loaded := p.load(command.Settings{Runner: "promptfoo", Command: []string{"bwrap", "--unshare-net", "--dev-bind", "/", "/", "promptfoo", "eval"}})
	equal(t, len(loaded.Evals), 4)
	p.expect(loaded, p.version(), "mentions (the) | fail | tests | Run them.", "careful | pass", "outage | error | the service is down")
	p.expect(loaded, p.version("tests"), "mentions (the) | pass", "nameless | pass")
}

const editable = `-- src/agent/__init__.py --
import json, os, pathlib, urllib.request
def ask():
    prompt = pathlib.Path(os.environ.get("SYSTEM_PROMPT_FILE") or pathlib.Path(__file__).parents[2] / "system.md").read_text()
    body = json.dumps({"model": "m", "messages": [{"role": "system", "content": prompt}]})
    return urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode()).read()
-- evals/test_agent.py --
import agent
def test_answers(): assert agent.ask()
`

func TestVerifyByRequests(t *testing.T) {
	sim := &simmodel.Server{Behaviour: func(simmodel.Request) simmodel.Reply { return simmodel.Text("Hi.") }}
	server := httptest.NewServer(sim)
	defer server.Close()
	p, elsewhere := newProject(t, editable), newProject(t, "-- sitecustomize.py --\n")
	// This is what the .pth file of an editable install outside the project does.
	elsewhere.write("sitecustomize.py", "import sys; sys.path.append('"+p.dir+"/src')")
	verify := func(env ...string) error {
		s := command.Settings{Runner: "pytest", Env: append([]string{"OPENAI_BASE_URL=" + server.URL + "/v1", "PYTHONPATH=" + elsewhere.dir}, env...)}
		return p.load(s).Verify(t.Context(), p.version(), "")
	}
	wantError(t, verify(), "still sent the original text", "editable install")
	check(t, verify("PYTHONPATH=src"))
	wantError(t, verify("PYTHONPATH=src", "SYSTEM_PROMPT_FILE="+elsewhere.dir+"/system.md"), "still sent the original text", "SYSTEM_PROMPT_FILE may override")
	equal(t, sim.Calls(), 0)
	if _, err := os.Stat(filepath.Join(p.dir, "src/agent/__pycache__")); err == nil {
		t.Error("Python wrote in the user's tree")
	}
}
