//go:build integration && linux

package command_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/suite"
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
	equal(t, ran(), "reads c::d reads a b c::d") // the red tests are compared, once, with a run in the suite's order
	p.expect(loaded, p.version(), "test_reads | fail", "[c::d] | pass", "strict | fail", "subtests | fail")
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

func TestPytestNamesakesAndOrder(t *testing.T) {
	t.Parallel()
	p := fromTestdata(t, "pytest-ordered")
	s := command.Settings{Runner: "pytest"}
	var ran func() string
	s.Env, ran = tally(t)
	loaded := p.load(s)
	p.expect(loaded, p.version(), "data.cases::case | pass", "case #2 | fail | a bad line", "case #3 | pass")
	p.expect(loaded, p.version(), "case #3 | pass", "test_off | skip")
	equal(t, ran(), "")
	p.expect(loaded, p.version(), "refund | pass")
	equal(t, ran(), "login pays refund")
	// It is red either way, but alone for another reason, which no edit would fix.
	p.expect(loaded, p.version(), "target | fail | spell")
	ran()
	p.expect(loaded, p.version("spell"), "target | pass")
	equal(t, ran(), "opens target")
}

func TestVitestAndJestNamesakesAndOrder(t *testing.T) {
	for runner, together := range map[string]string{"vitest": "3", "jest": "1 2 3"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			p := fromTestdata(t, "javascript-namesakes")
			s := command.Settings{Runner: runner}
			var ran func() string
			s.Env, ran = tally(t)
			loaded := p.load(s)
			p.expect(loaded, p.version(), "models.test.js > answers [big] | pass", "answers [small] | fail", "rows.test.js > row | pass", "row #2 | fail", "row #3 | pass",
				"rows.test.js > twin | skip", "twin #2 | pass")
			ran()
			p.expect(loaded, p.version(), "row #3 | pass", "gated | skip")
			equal(t, ran(), together)
			p.expect(loaded, p.version(), "answers [big] | pass")
			equal(t, ran(), "big")

			p.expect(loaded, p.version(), "follows | pass")
			ran()
			p.expect(loaded, p.version(), "follows | pass")
			equal(t, ran(), "opens follows")
		})
	}
}

func TestJestProjectsWithoutNames(t *testing.T) {
	t.Parallel()
	p := fromTestdata(t, "javascript-namesakes")
	p.State = t.TempDir()
	s := command.Settings{Runner: "jest", Args: []string{"--config=unnamed.config.js"}, Exclude: []string{"rows", "chat"}}
	s.Env, _ = tally(t)
	p.load(s)
	loaded := p.load(s) // its trials are in another copy than its listing was
	equal(t, len(loaded.Evals), 2)
	results := p.run(loaded, p.version(), loaded.Evals[0].ID, loaded.Evals[1].ID)
	if got := results[0].Outcome + results[1].Outcome; got != "passfail" && got != "failpass" {
		t.Errorf("the results are %+v", results)
	}
}

// promptfoo sends an event even with telemetry off, so it gets no network.
func offlinePromptfoo(args ...string) command.Settings {
	return command.Settings{Runner: "promptfoo", Command: []string{"bwrap", "--unshare-net", "--dev-bind", "/", "/", "promptfoo", "eval"}, Args: args}
}

// promptfooCells loads one of the configs in promptfoo-cells.txtar.
func promptfooCells(t *testing.T, config string) (p *project, loaded *command.Suite, ran func() string) {
	t.Parallel()
	p = fromTestdata(t, "promptfoo-cells")
	p.write("system.md", "{{q}}\n")
	s := offlinePromptfoo("-c", config)
	s.Env, ran = tally(t)
	loaded = p.load(s)
	ran()
	return p, loaded, ran
}

func TestPromptfooRows(t *testing.T) {
	p, loaded, ran := promptfooCells(t, "rows.yaml")
	nameless := loaded.Evals[slices.IndexFunc(loaded.Evals, func(e suite.Eval) bool { return strings.Contains(e.ID, "nameless") })].ID
	equal(t, strings.ReplaceAll(idsOf(loaded), nameless, "?"), "added; codes [q=cobol]; codes [q=go]; from files [q=file://cases/a.txt]; from files [q=file://cases/b.txt]; "+
		"greets [lang=French]; greets [lang=Spanish]; has a name; ?; ? #2; sheet [q=cobol]; sheet [q=one]; twice; twice #2; twice #3; unique")
	p.expect(loaded, p.version(), "unique | pass", "q=go | pass", "twice #3 | fail", nameless+" | pass", "has a name | pass", "sheet [q=one] | pass", "added | pass", "Spanish | pass")
	equal(t, strings.Join(slices.Sorted(strings.FieldsSeq(ran())), " "), "m:added m:go m:in_Spanish m:named m:nameless m:one m:twice m:unique")
	p.expect(loaded, p.version(), "codes [q=cobol] | fail", "twice | pass", "twice #2 | pass", nameless+" #2 | fail", "a.txt | pass", "b.txt | fail", "sheet [q=cobol] | fail", "French | fail")
}

func TestPromptfooColumns(t *testing.T) {
	p, loaded, ran := promptfooCells(t, "columns.yaml")
	equal(t, idsOf(loaded), "asks [prompt 2, big]; asks [prompt 2, small]; asks [system.md, big]; asks [system.md, small]; narrow")
	p.expect(loaded, p.version("An edit, which changes the label."), "[system.md, small] | pass")
	equal(t, ran(), "small:asks")
	p.expect(loaded, p.version("French"), "[prompt 2, big] | pass", "[prompt 2, small] | fail", "[system.md, big] | fail", "narrow | pass")
}

func TestPromptfooStoredOutputs(t *testing.T) {
	p, loaded, ran := promptfooCells(t, "stored.yaml")
	p.expect(loaded, p.version(), "closing | pass")
	equal(t, ran(), "m:otter m:spell_{{_animal_|_upper_}} m:good_spell_GOOD_OTTER")
	p.expect(loaded, p.version(), "apart | fail")
	equal(t, ran(), "m:an_animal")
	p.expect(loaded, p.version(), "graded | pass")
	equal(t, ran(), "m:otter m:graded")
	p.expect(loaded, p.version(), "peeks | pass") // only its provider reads the variable
}

func TestPromptfooConversations(t *testing.T) {
	p, loaded, ran := promptfooCells(t, "turns.yaml")
	p.expect(loaded, p.version(), "plain second [big] | fail")
	equal(t, ran(), "big:second")
	const history = "{% for turn in _conversation %}{{ turn.input }}{% endfor %}"
	p.write("system.md", "{{q}} "+history)
	p.expect(loaded, p.version(), "a second [other] | pass", "plain second [big] | pass", "closes [n=two, big] | pass")
	equal(t, ran(), "other:a-first other:a-second big:first big:second big:open-two big:close")
	p.expect(loaded, p.version("DOWN"), "a second [big] | error | It depends on a first, which had an error")
}

func TestPromptfoo(t *testing.T) {
	t.Parallel()
	p := fromTestdata(t, "promptfoo")
	loaded := p.load(offlinePromptfoo())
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
