//go:build unix

package external_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/sandbox"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/external"
	"github.com/promptopt/promptopt/suite/native"
)

func TestMain(m *testing.M) {
	sandbox.Enter()
	if len(os.Args) > 1 && os.Args[1] == "be-the-agent" {
		beTheAgent()
		return
	}
	m.Run()
}

// beTheAgent is a small agent with a shell. QUIRK gives it a fault.
func beTheAgent() {
	quirk := os.Getenv("QUIRK")
	system, _ := os.ReadFile(os.Getenv("PROMPTOPT_PROMPT"))
	input, _ := io.ReadAll(os.Stdin)
	switch quirk {
	case "stale":
		system = []byte(saved)
	case "delegate":
		complete([]any{map[string]string{"role": "user", "content": "a subagent's task"}})
	case "offline":
		fmt.Println("Hello")
		return
	case "broken":
		fmt.Fprintln(os.Stderr, "no module named x")
		os.Exit(3)
	}
	history := []any{map[string]string{"role": "system", "content": string(system)}, map[string]string{"role": "user", "content": string(input)}}
	for {
		m := complete(history)
		if len(m.Calls) == 0 {
			finish(quirk, m.Content)
			return
		}
		var args struct{ Command string }
		_ = json.Unmarshal([]byte(m.Calls[0].Function.Arguments), &args)
		out, _ := exec.Command("sh", "-c", args.Command).CombinedOutput()
		history = append(history, map[string]string{"role": "assistant"}, map[string]string{"role": "tool", "tool_call_id": m.Calls[0].ID, "content": string(out)})
	}
}

func finish(quirk, reply string) {
	switch quirk {
	case "hang":
		time.Sleep(time.Hour)
	case "crash":
		fmt.Fprintln(os.Stderr, "it broke")
		os.Exit(7)
	case "flood":
		fmt.Println(strings.Repeat("x", 2<<20))
	case "mute":
	default:
		fmt.Println(reply)
	}
}

type message struct {
	Content string
	Calls   []struct {
		ID       string
		Function struct{ Arguments string }
	} `json:"tool_calls"`
}

// complete hides a failure of the service, as some agents do.
func complete(history []any) message {
	body, _ := json.Marshal(map[string]any{"messages": history, "tools": json.RawMessage(`[{"function":{"name":"run_command"}}]`)})
	var reply struct{ Choices []struct{ Message message } }
	if resp, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "", bytes.NewReader(body)); err == nil {
		defer resp.Body.Close()
		_ = json.NewDecoder(resp.Body).Decode(&reply)
	}
	if len(reply.Choices) == 0 {
		return message{Content: "Done."}
	}
	return reply.Choices[0].Message
}

const saved = "You are a careful engineer.\n"

// obey is a model that runs its input as a command, and replies with the result.
func obey(r simmodel.Request) simmodel.Reply {
	if r.Last().Role == llm.ToolRole {
		return simmodel.Text("Done. " + r.Last().Content)
	}
	args, _ := json.Marshal(map[string]string{"command": r.Last().Content})
	return simmodel.Call("run_command", string(args))
}

// A fixture is one eval, with the test's own binary as the agent.
type fixture struct {
	external.Options
	sim *simmodel.Server
	// candidate is the text that is tried.
	candidate string
}

func newFixture(t *testing.T, file string) *fixture {
	t.Helper()
	r := &fixture{sim: &simmodel.Server{Behaviour: obey}, candidate: saved}
	server := httptest.NewServer(r.sim)
	t.Cleanup(server.Close)
	self, _ := os.Executable()
	r.Options = external.Options{
		Dir: t.TempDir(), Command: []string{self, "be-the-agent"}, Endpoint: llm.Endpoint{BaseURL: server.URL + "/v1"},
		Source: prompts.NewSource([]prompts.Spec{{File: file}}), Saved: prompts.New(prompts.Part{Name: file, Text: saved}),
		MaxSteps: 5, TimeLimit: time.Minute,
	}
	r.write(t, file, saved)
	return r
}

func (r *fixture) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

// try makes one trial of an eval, given as the YAML after its id.
func (r *fixture) try(t *testing.T, eval string) (result suite.Result, err error) {
	t.Helper()
	r.write(t, "evals.yaml", "{id: e, "+eval+"}")
	a, err := external.New(r.Options)
	if err != nil {
		return result, err
	}
	s, err := native.Load(native.Options{Dir: r.Dir, Evals: yamlfile.Literal("evals", "evals.yaml"), External: a})
	if err != nil {
		return result, err
	}
	v := prompts.New(prompts.Part{Name: r.Saved.Parts[0].Name, Text: r.candidate})
	err = s.Runner.Run(t.Context(), []suite.Request{{Eval: "e", Prompt: v}}, func(got suite.Result) { result = got })
	return result, err
}

func (r *fixture) want(t *testing.T, eval string, outcome suite.Outcome, reason string) suite.Result {
	t.Helper()
	got, err := r.try(t, eval)
	if err != nil || got.Outcome != outcome || !strings.Contains(got.Reason, reason) {
		t.Fatalf("got %s (%s) and %v, want %s (%s)\n%s", got.Outcome, got.Reason, err, outcome, reason, got.Transcript.Render(0))
	}
	return got
}

func needSandbox(t *testing.T) {
	t.Helper()
	if _, err := sandbox.New(); err != nil {
		t.Skip(err)
	}
}

func TestEveryKindOfExpectation(t *testing.T) {
	for _, boxed := range []bool{true, false} {
		t.Run(fmt.Sprint("sandbox=", boxed), func(t *testing.T) {
			if boxed {
				needSandbox(t)
			}
			r := newFixture(t, "AGENTS.md")
			r.Sandbox, r.candidate = &boxed, saved+"Always tidy up afterwards.\n"
			got := r.want(t, `input: "cat AGENTS.md; mv a b", files: {a: text, AGENTS.md: Ours.}, expect: [
				{called: run_command, args: {command: {contains: mv}}}, {not_called: run_command, args: {command: {contains: rm}}},
				{file: b, content: text}, {reply: {matches: 'afterwards.\s+Ours'}}, {cel: calls.size() == 1}]`, suite.Pass, "")
			if tr := got.Transcript; len(tr.Messages) != 4 || len(tr.Files) != 2 || got.Usage.Calls != 2 || tr.EndedEarly {
				t.Errorf("usage %+v, transcript:\n%s", got.Usage, tr.Render(0))
			}
		})
	}
}

func TestAnEarlyEnd(t *testing.T) {
	r := newFixture(t, "system.md")
	won := r.want(t, `input: sleep 600, expect: [{called: run_command}]`, suite.Pass, "")
	lost := r.want(t, `input: sleep 600, expect: [{not_called: run_command}, {file: a}]`, suite.Fail, "made one")
	if !won.Transcript.EndedEarly || !lost.Transcript.EndedEarly || r.sim.Calls() != 2 {
		t.Errorf("%d calls for %+v and %+v", r.sim.Calls(), won, lost)
	}
	r.want(t, `input: sleep 0.2; touch a, expect: [{called: run_command}, {file: a}]`, suite.Pass, "")
}

func TestACommandInAGroupOfItsOwnEndsWithTheTrial(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip(err)
	}
	r := newFixture(t, "system.md")
	r.Sandbox, r.TimeLimit = new(false), 3*time.Second
	pidFile := filepath.Join(r.Dir, "pid")
	r.want(t, `input: "setsid sleep 30 & echo $! > `+pidFile+`; wait", expect: [{file: a}]`, suite.Fail, "ran out of time")
	pid, err := os.ReadFile(pidFile)
	if err != nil {
		t.Fatal(err)
	}
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		// A process that has ended has no command line, even before it is reaped.
		if line, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/cmdline"); len(line) == 0 {
			return
		}
		if time.Since(began) > 5*time.Second {
			t.Fatal("the command is still running")
		}
	}
}

func TestWhoIsAtFault(t *testing.T) {
	fault := func(f simmodel.Fault) simmodel.Behaviour {
		return func(simmodel.Request) simmodel.Reply { return simmodel.Reply{Fault: &f} }
	}
	for name, c := range map[string]struct {
		quirk   string
		model   simmodel.Behaviour
		outcome suite.Outcome
		reason  string
	}{
		"it crashes":        {"crash", obey, suite.Fail, "exit status 7: it broke"},
		"it never starts":   {"broken", obey, suite.Fail, "exit status 3: no module named x"},
		"it hangs":          {"hang", obey, suite.Fail, "ran out of time"},
		"it floods":         {"flood", obey, suite.Fail, "at most 1 MiB"},
		"it prints nothing": {"mute", obey, suite.Fail, "expected"},
		"it loops":          {"", func(simmodel.Request) simmodel.Reply { return simmodel.Call("run_command", "{}") }, suite.Fail, "within 5 steps"},
		"it overflows":      {"", fault(simmodel.Fault{Status: 400, Code: "context_length_exceeded"}), suite.Fail, "overflowed"},
		"it hides a 500":    {"", fault(simmodel.Fault{Status: 500}), suite.Error, "HTTP 500"},
		"it dies of a 500":  {"crash", fault(simmodel.Fault{Status: 500}), suite.Error, "HTTP 500"},
		"the service hangs": {"hang", func(simmodel.Request) simmodel.Reply { return simmodel.Reply{Delay: time.Hour} }, suite.Error, "kept the agent waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, "system.md")
			r.Env, r.sim.Behaviour = []string{"QUIRK=" + c.quirk}, c.model
			if c.quirk == "hang" {
				r.TimeLimit = 3 * time.Second
			}
			r.want(t, `input: "true", expect: [{reply: {contains: Done}}]`, c.outcome, c.reason)
		})
	}
}

func TestALoopAfterAFailedCallIsStoppedAndIsAnError(t *testing.T) {
	r := newFixture(t, "system.md")
	r.Env, r.sim.Behaviour = []string{"QUIRK=delegate"}, func(req simmodel.Request) simmodel.Reply {
		if req.Last().Content == "a subagent's task" {
			return simmodel.Reply{Fault: &simmodel.Fault{Status: 500}}
		}
		return simmodel.Call("run_command", "{}")
	}
	if got := r.want(t, `input: "true", expect: [{called: run_command}]`, suite.Error, "HTTP 500"); got.Duration > r.TimeLimit/2 {
		t.Errorf("the agent ran for %s", got.Duration)
	}
}

func TestWhatStopsTheRun(t *testing.T) {
	for _, c := range []struct{ quirk, expect, want string }{
		{"stale", "called: run_command", "never reached the model"},
		{"offline", "not_called: run_command", "without a call through the proxy"},
		{"broken", "called: run_command", "no module named x"},
		{"", "not_called: delete_file", "offers its model only run_command"},
	} {
		r := newFixture(t, "system.md")
		r.Env, r.candidate = []string{"QUIRK=" + c.quirk}, saved+"Always run the tests.\n"
		if _, err := r.try(t, `input: "true", expect: [{`+c.expect+`}]`); !errors.Is(err, external.ErrSetup) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.quirk, err, c.want)
		}
	}
}

func TestTheSandboxShowsTheProxyAndNothingElse(t *testing.T) {
	needSandbox(t)
	t.Setenv("SERVICE_KEY", "sk-test-0123456789")
	t.Setenv("PASSED", "on")
	r := newFixture(t, "system.md")
	r.Endpoint.APIKeyEnv, r.Env, r.Reads = "SERVICE_KEY", []string{"PASSED"}, []string{r.Command[0]}
	r.write(t, ".env", "hidden")
	r.write(t, "module.txt", "neighbour")
	r.write(t, "agent.sh", "exec "+strings.Join(r.Command, " "))
	r.Command = []string{"sh", "agent.sh"}
	service := strings.Split(strings.TrimSuffix(r.Endpoint.BaseURL, "/v1"), ":")[2]
	got := r.want(t, fmt.Sprintf(`input: "cat /proc/*/environ %[1]s/.env %[1]s/module.txt; echo > %[1]s/module.txt || echo locked; bash -c 'echo > /dev/tcp/127.0.0.1/%s' || echo alone",
		expect: [{reply: {contains: Done}}]`, r.Dir, service), suite.Pass, "").Transcript.Reply()
	for text, want := range map[string]bool{"PASSED=on": true, "neighbour": true, "locked": true, "alone": true, "hidden": false, "sk-test": false} {
		if strings.Contains(got, text) != want {
			t.Errorf("%q seen: %t, in %q", text, !want, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	r := newFixture(t, "system.md")
	refused := func(eval, want string) {
		t.Helper()
		if _, err := r.try(t, eval+", expect: [{called: run_command}]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("input: a, answers: [b]", "evals.yaml:1: an external agent runs with nobody")
	refused("input: a, results: {run_command: b}", "runs its own tools")
	refused("input: [{user: a}, {assistant: b}, {user: c}]", "one message")
	t.Setenv("PATH", t.TempDir())
	r.Sandbox = new(true)
	refused("input: a", "agent.sandbox is on, but")
	r.Sandbox, r.Preset, r.Command = nil, "codex", nil
	refused("input: a", "npm install -g @openai/codex")
	refused("input: a", "set agent.sandbox: false")
}

func TestAnotherCheckoutUsesTheWorkTreesInstallation(t *testing.T) {
	r := newFixture(t, "system.md")
	r.Home, r.Command[0] = filepath.Dir(r.Command[0]), "./"+filepath.Base(r.Command[0])
	r.want(t, `input: "true", expect: [{called: run_command}]`, suite.Pass, "")
}

func TestIdentityFollowsTheProgram(t *testing.T) {
	identity := func(script string) string {
		r := newFixture(t, "system.md")
		r.write(t, "agent.sh", script)
		r.Command = []string{"sh", "agent.sh"}
		a, _ := external.New(r.Options)
		return a.Identity()
	}
	if first := identity("echo 1"); first != identity("echo 1") || first == identity("echo 2") {
		t.Error("the identity must change with the script, and not with its folder")
	}
}
