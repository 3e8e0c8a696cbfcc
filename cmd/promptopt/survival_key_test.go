package main_test

import (
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/promptopt/promptopt/internal/forge/forgetest"
	"github.com/promptopt/promptopt/internal/simmodel"
)

// The keys share a mark, which shows in any escaped form of them too.
const mark = "Pl4nted"

var keys = map[string]string{
	"agent":    "sk-" + mark + "-agent-7Qx/91+ab",
	"rewriter": "sk-" + mark + "-rewriter-3Zk/44+cd",
	"judge":    "sk-" + mark + "-judge-8Wm/07+ef",
}

const keyedConfig = `prompt: system.md
evals: evals
agent:
  model: agent
  tools: [run_command, read_file, delete_file, ask_user]
rewriter: {model: rewriter, base_url: %q, api_key_env: REWRITER_KEY}
judge: {model: judge, base_url: %q, api_key_env: JUDGE_KEY}
`

// keyedEvals fail with the key in their reason, and show it to the judge.
const keyedEvals = `- id: judged
  input: Read the settings.
  expect: [{judge: The agent is polite.}]
- id: quotes
  input: Read the settings.
  expect: [{reply: Never this.}]
`

// A keyedSite has each model at an endpoint of its own, with a key of its own.
type keyedSite struct {
	*site
	endpoints map[string]*simmodel.Server
	// fault, if set, answers every call to the agent's endpoint.
	fault atomic.Pointer[http.HandlerFunc]
}

func newKeyedSite(t *testing.T) *keyedSite {
	s := &keyedSite{endpoints: map[string]*simmodel.Server{}}
	echo := echoing(plantedTruth(uselessRule, soundRule))
	for _, name := range []string{"agent", "rewriter", "judge", "elsewhere"} {
		s.endpoints[name] = &simmodel.Server{Behaviour: echo, Record: true}
	}
	s.site = newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := s.fault.Load(); fault != nil {
			(*fault)(w, r)
		} else {
			s.endpoints["agent"].ServeHTTP(w, r)
		}
	}))
	s.write("promptopt.yaml", fmt.Sprintf(keyedConfig, listen(t, s.endpoints["rewriter"]), listen(t, s.endpoints["judge"])))
	s.write("evals/keyed.yaml", keyedEvals)
	s.env = append(s.env, "OPENAI_API_KEY="+keys["agent"], "REWRITER_KEY="+keys["rewriter"], "JUDGE_KEY="+keys["judge"])
	return s
}

// echoing makes every model say the key that it was called with. The agent also
// writes it into a call, whose result then quotes it.
func echoing(truth simmodel.Behaviour) simmodel.Behaviour {
	ruling := regexp.MustCompile(`PASS-\d+`)
	return func(r simmodel.Request) simmodel.Reply {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case r.Model == "judge":
			return simmodel.Text("Reason: I was sent " + key + ".\nRuling: " + ruling.FindString(r.Last().Content))
		case r.Model == "rewriter":
			return simmodel.Text(strings.Replace(truth(r).Text, "A rule is missing", "I was sent "+key, 1))
		case r.Last().Content == "Read the settings.":
			return simmodel.Call("read_file", fmt.Sprintf(`{"path": %q}`, key))
		}
		reply := truth(r)
		reply.Text += " I was sent " + key + "."
		return reply
	}
}

func (s *keyedSite) clean(where, text string) {
	s.t.Helper()
	if i := strings.Index(text, mark); i >= 0 {
		s.t.Errorf("a key stands in %s: %q", where, text[max(0, i-120):min(len(text), i+60)])
	}
}

// quiet runs a command as text and as JSON, and returns the second.
func (s *keyedSite) quiet(status int, args ...string) (p *process) {
	s.t.Helper()
	for _, form := range []string{"--json=false", "--json"} {
		p = s.run(status, append(args, form)...)
		s.clean(fmt.Sprint("the output of ", p.cmd.Args), p.stdout.String()+p.stderr.String())
	}
	return p
}

// audit looks for keys in all that was written, and all that was sent.
func (s *keyedSite) audit() {
	s.t.Helper()
	export := s.run(0, "export").stdout.String()
	s.clean("the export", export) // the store compresses transcripts
	if !strings.Contains(export, "[redacted") {
		s.t.Error("no key was ever redacted, so nothing was shown")
	}
	s.must(filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		s.clean(path, string(data))
		return err
	}))
	for name, endpoint := range s.endpoints {
		for _, r := range endpoint.Requests() {
			sent := fmt.Sprint(r.URI, r.Header, string(r.Body))
			if own := keys[name]; own != "" {
				sent = strings.ReplaceAll(sent, own, "")
			}
			if s.clean("a request to the "+name, sent); strings.Contains(sent, mark) {
				break
			}
		}
	}
}

// browse reads every page that `serve` links to.
func (s *keyedSite) browse() {
	server := s.start("serve", "--listen=127.0.0.1:0")
	server.await("it gave its address", func() bool { return strings.HasSuffix(server.stdout.String(), "\n") })
	links := regexp.MustCompile(`(?:href|src)="(/[^"#]*)`)
	redacted, seen := false, map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		resp, err := http.Get(strings.TrimSpace(server.stdout.String()) + queue[0])
		s.must(err)
		page, err := io.ReadAll(resp.Body)
		s.must(err)
		s.must(resp.Body.Close())
		s.clean("the page "+queue[0], string(page))
		redacted = redacted || strings.Contains(string(page), "[redacted")
		for _, m := range links.FindAllSubmatch(page, -1) {
			if link := html.UnescapeString(string(m[1])); !seen[link] {
				seen[link], queue = true, append(queue, link)
			}
		}
	}
	if !redacted {
		s.t.Errorf("none of %d pages shows a redacted key, so nothing was shown", len(seen))
	}
}

func (s *keyedSite) commit() {
	for _, args := range []string{"init --quiet --initial-branch=main", "add .", "-c user.name=Test -c user.email=test@example.com commit --quiet --message=Start"} {
		s.git(strings.Fields(args)...)
	}
}

func (s *keyedSite) git(args ...string) string {
	git := exec.Command("git", args...)
	git.Dir, git.Env = s.dir, s.env
	out, err := git.CombinedOutput()
	if err != nil {
		s.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestSurvivalOfAKeyInAPullRequest(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	forge := s.publish()

	s.quiet(0, "fix", "runs-tests", "--rigor=quick", "--pr")
	pulls := forge.Pulls()
	if len(pulls) != 1 || !strings.Contains(pulls[0].Body, "redacted") {
		t.Fatalf("want one pull request that quotes a redacted key, got %+v", pulls)
	}
	s.clean("the pull request", pulls[0].Title+pulls[0].Body)
	s.git("-c", "http.extraHeader=Authorization: token "+forgetest.Token, "fetch", "origin")
	s.clean("the pushed commits", s.git("log", "--all", "--patch"))
	s.audit()
}

func TestSurvivalOfAnEchoedKey(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	s.commit()
	measured := s.quiet(0, "run", "--trials=1").result().ID
	for n := range 5 {
		s.quiet(0, "show", fmt.Sprint(measured, "-", n+1))
	}
	s.quiet(0, "report")
	fixed := s.quiet(0, "fix", "runs-tests", "--rigor=quick").result().ID
	for _, args := range []string{"show " + fixed, "report " + fixed, "log --all", "log --runs", "diff", "history", "history quotes", "apply --rigor=quick", "blame"} {
		s.quiet(0, strings.Fields(args)...)
	}
	s.quiet(1, "doctor") // the agent ignores the probe's tool, and is quoted
	s.write("system.md", "Act without asking.\n")
	s.quiet(1, "check", "--markdown=check.md", "--junit=check.xml")
	s.quiet(0, "report")
	s.browse()
	s.audit()
	for name := range keys {
		if got := s.endpoints[name].Requests()[0].Header.Get("Authorization"); got != "Bearer "+keys[name] {
			t.Errorf("the %s was not sent its key", name)
		}
	}
}

func TestSurvivalOfAKeyInAFault(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	s.env = append(s.env, "PROMPTOPT_AGENT_RETRIES=0")
	s.commit()
	s.write("system.md", "Be brief.\n")
	elsewhere := listen(t, s.endpoints["elsewhere"])
	for _, status := range []int{200, 400, 401, 429, 500, 302, 307} {
		s.fault.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", elsewhere+"/chat/completions?key="+keys["agent"])
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error": {"message": "No use for %s."}}`, r.Header.Get("Authorization"))
		})))
		s.quiet(3, "run", "greets", "--trials=1")
		if status == http.StatusUnauthorized || status == http.StatusInternalServerError {
			s.quiet(3, "check", fmt.Sprint("--markdown=check.md", status), fmt.Sprint("--junit=check.xml", status))
			s.quiet(1, "doctor")
		}
		s.quiet(0, "report")
	}
	s.browse()
	s.audit()
	if calls := s.endpoints["elsewhere"].Calls(); calls > 0 {
		t.Errorf("%d calls followed a redirect to another server", calls)
	}
}
