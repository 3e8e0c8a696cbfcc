//go:build integration && unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/forge/giteatest"
	"github.com/promptopt/promptopt/internal/simmodel"
)

// A nightSite is testdata/project in a real Gitea, with a simulated model.
type nightSite struct {
	t        *testing.T
	dir      string
	env      []string
	gitea    *giteatest.Server
	sim      *simmodel.Server
	webhooks atomic.Int32
}

func (s *nightSite) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func newNightSite(t *testing.T) *nightSite {
	s := &nightSite{t: t, dir: t.TempDir()}
	var err error
	s.gitea, err = giteatest.Start()
	s.check(err)
	t.Cleanup(s.gitea.Close)

	agent, err := os.ReadFile("testdata/agent.yaml")
	s.check(err)
	s.sim, err = simmodel.Parse(append([]byte(`rules:
  - when: {model: rewriter, any: mended it}
    text: '{"diagnosis": "Rude.", "edits": [{"find": "", "replace": "Thank people for their help."}]}'
  - {when: {last: mended it, system: Thank people}, text: Thanks.}
`), agent...))
	s.check(err)
	s.sim.Record = true
	model := httptest.NewServer(s.sim)
	t.Cleanup(model.Close)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.webhooks.Add(1) }))
	t.Cleanup(hook.Close)
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OPENAI_BASE_URL=" + model.URL + "/v1", "PROMPTOPT_WEBHOOK_URL=" + hook.URL,
		"GITEA_SERVER_URL=" + s.gitea.URL, "GITEA_TOKEN=" + s.gitea.Token,
	}

	s.check(os.CopyFS(s.dir, os.DirFS("testdata/project")))
	s.check(s.gitea.Git(s.dir, "init", "-b", "main"))
	s.commit("promptopt.yaml", "budget: {trials: 2000, attempts: 5}\ndaemon: {listen: 0}\n")
	s.check(s.gitea.Repo("agent", s.dir))
	return s
}

// commit appends to a file.
func (s *nightSite) commit(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	old, _ := os.ReadFile(path)
	s.check(os.WriteFile(path, append(old, text...), 0o600))
	s.check(s.gitea.Git(s.dir, "add", "."))
	s.check(s.gitea.Git(s.dir, "commit", "-m", "Change "+name))
}

func (s *nightSite) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), "promptopt", args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *nightSite) says(status int, command string, want ...string) {
	s.t.Helper()
	cmd := s.command(strings.Fields(command)...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("%s: %v, want status %d\n%s", command, cmd.ProcessState, status, out)
	}
	s.holds(string(out), want...)
}

func (s *nightSite) holds(text string, want ...string) {
	s.t.Helper()
	for _, w := range want {
		if !strings.Contains(text, w) {
			s.t.Fatalf("no %q in:\n%s", w, text)
		}
	}
}

func (s *nightSite) pulls(want int) []giteatest.Pull {
	s.t.Helper()
	pulls, err := s.gitea.Pulls("agent")
	if s.check(err); len(pulls) != want {
		s.t.Fatalf("there are %d requests, want %d", len(pulls), want)
	}
	return pulls
}

func (s *nightSite) get(url string) string {
	s.t.Helper()
	resp, err := http.Get(url)
	s.check(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if s.check(err); resp.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %s", url, resp.Status)
	}
	return string(body)
}

// daemon starts one, and returns a function that waits for a message in its log.
func (s *nightSite) daemon(args ...string) (await func(msg string) map[string]any, stop func()) {
	cmd := s.command(append([]string{"daemon"}, args...)...)
	stderr, err := cmd.StderrPipe()
	s.check(err)
	s.check(cmd.Start())
	deadline := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	lines := bufio.NewScanner(stderr)
	await = func(msg string) map[string]any {
		s.t.Helper()
		for lines.Scan() {
			var entry map[string]any
			s.t.Log(lines.Text())
			if s.check(json.Unmarshal(lines.Bytes(), &entry)); entry["level"] != "INFO" {
				s.t.Fatal("the daemon reports trouble")
			}
			if entry["msg"] == msg {
				return entry
			}
		}
		s.t.Fatalf("the daemon never logged %q", msg)
		return nil
	}
	return await, func() {
		s.t.Helper()
		s.check(cmd.Process.Signal(syscall.SIGTERM))
		await("stopped")
		s.check(cmd.Wait())
		deadline.Stop()
	}
}

func TestTheDaemonsNightsOnGitea(t *testing.T) {
	s := newNightSite(t)

	// The first scheduled night opens a request, and the second adds nothing.
	env := s.env
	s.env = append(s.env, "PROMPTOPT_DAEMON_SCHEDULE=@every 2s")
	await, stop := s.daemon()
	s.env = env
	url := await("listening")["url"].(string)
	s.holds(await("night ended")["request"].(string), "Opened "+s.gitea.URL)
	first := s.pulls(1)[0]
	s.holds(first.Body, "runs-tests", "+Check code with make test.")
	if night := await("night ended"); night["trials"] != 15.0 || s.pulls(1)[0] != first {
		t.Fatalf("the second night did more than run the suite: %v", night)
	}
	s.holds(s.get(url+"/healthz"), `"last_result":"ok"`)
	s.holds(s.get(url+"/metrics"), `promptopt_evals{state="red"} 1`, "promptopt_proposals_total 1")
	s.holds(s.get(url+"/"), "runs-tests")
	s.says(0, "history", "runs-tests")
	s.says(3, "daemon", "only one daemon")
	stop()
	if s.webhooks.Load() < 2 {
		t.Error("the webhook did not hear of both nights")
	}

	// A merge beside another change to the prompt: blame names the eval and the request.
	s.check(s.gitea.Merge("agent", first.Number))
	s.check(s.gitea.Git(s.dir, "pull", "origin", "main"))
	s.commit("system.md", "Be brief.\n")
	s.commit("evals/more.yaml", "{id: thanks, input: I mended it myself., expect: [{reply: {contains: Thanks}}]}\n")
	s.check(s.gitea.Git(s.dir, "push", "origin", "main"))
	await, stop = s.daemon("--now")
	s.holds(await("night ended")["summary"].(string), "1 red, 3 steady; 1 proposal")
	stop()
	s.says(0, "blame", "runs-tests  3 │ Check code with make test.", "by hand     4 │ Be brief.", s.gitea.URL+"/owner/agent/pulls/1")

	// After a close, the edit does not come back, and the rewriter hears why.
	second := s.pulls(2)[1]
	s.holds(second.Body, "+Thank people")
	s.check(s.gitea.Comment(s.gitea.Token, "agent", second.Number, "Too effusive."))
	s.check(s.gitea.Decline("agent", second.Number))
	s.says(0, "nightly", "was closed", "not fixed", "turned this edit down")
	if !slices.ContainsFunc(s.sim.Requests(), func(r simmodel.Request) bool { return r.Mentions("Too effusive.") }) {
		t.Error("the rewriter never heard the comment")
	}
	s.says(0, "nightly", "not tried: no fix was found")
	if s.pulls(2)[1].State != "closed" {
		t.Error("the closed request is open again")
	}
}
