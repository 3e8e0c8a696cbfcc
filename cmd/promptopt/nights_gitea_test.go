//go:build integration && unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/promptopt/promptopt/review"
)

// nightPages are those of a `serve` that stays up while nights come and go.
type nightPages struct {
	*nightSite
	url string
}

func (s *nightSite) serve() nightPages {
	cmd := s.command("serve", "--listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	s.check(err)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	s.check(cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	s.check(err)
	return nightPages{s, strings.TrimSpace(url)}
}

func textOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(markup, " "))), " ")
}

// views returns what a night's row in the list and its own page read as.
func (p nightPages) views(n int) (row, page string) {
	_, row, _ = strings.Cut(p.get(p.url+"/nights"), fmt.Sprintf(`<tr id="night-%d">`, n))
	row, _, _ = strings.Cut(row, "</tr>")
	return textOf(row), textOf(p.get(fmt.Sprint(p.url, "/nights/", n)))
}

// night does one, and holds the pages against its JSON.
func (p nightPages) night() (n review.NightReport) {
	p.t.Helper()
	out, err := p.command("nightly", "--json").Output()
	p.check(err)
	p.check(json.Unmarshal(out, &n))
	both := []string{fmt.Sprintf("Night %d: %s", n.N, n.Summary), n.Started.Local().Format("2006-01-02 15:04"), n.Cost.String()}
	for _, e := range n.Failing() {
		both = append(both, fmt.Sprint(e.Condition, " ", e.ID))
	}
	row, page := p.views(n.N)
	if n.Request != nil {
		both = append(both, "on branch "+n.Request.Branch)
		p.holds(page, n.Request.Summary)
	}
	p.holds(row, both...)
	p.holds(page, both...)
	p.holds(page, n.Notes...)
	p.holds(page, n.Commit[:12], n.Base, n.Model)
	for _, e := range n.Notable() {
		p.holds(page, e.Action, e.Tonight.Fraction()+" "+e.Now.Percent())
	}
	for _, r := range n.Fixed() {
		p.holds(page, "The fix of "+r.Target, r.Candidate.Gist)
	}
	return n
}

// shows asserts a request's state wherever a night's pages lead to it.
func (p nightPages) shows(n review.NightReport, number int, state string) {
	p.t.Helper()
	row, page := p.views(n.N)
	want := regexp.MustCompile(fmt.Sprintf(`Request #%d \S %s(?: beside)?`, number, state))
	fix := n.Fixed()[0]
	for _, text := range []string{row, page, textOf(p.get(p.url + "/runs/" + fix.ID)), textOf(p.get(p.url + "/versions/" + fix.Candidate.ID))} {
		if !strings.HasSuffix(want.FindString(text), state) {
			p.t.Fatalf("request %d is not %s in: %s", number, state, text)
		}
	}
}

func TestThePagesAgreeWithTheNightsOnGitea(t *testing.T) {
	s := newNightSite(t)
	pages := s.serve()
	first := pages.night()
	pages.shows(first, 1, "open")
	s.holds(s.get(pages.url+"/nights/1"), `href="`+first.Request.URL+`"`)
	s.holds(textOf(s.get(pages.url+"/")), "is waiting")

	// Another line of the prompt changes on the base, and then the request is merged.
	path := filepath.Join(s.dir, "system.md")
	prompt, err := os.ReadFile(path)
	s.check(err)
	s.check(os.WriteFile(path, append([]byte("Be brief.\n"), prompt...), 0o600))
	s.commit("evals/more.yaml", "{id: thanks, input: I mended it myself., expect: [{reply: {contains: Thanks}}]}\n")
	s.check(s.gitea.Git(s.dir, "push", "origin", "main"))
	s.check(s.gitea.Merge("agent", 1))
	second := pages.night()
	s.holds(strings.Join(second.Notes, "\n"), first.Request.Branch+" was merged beside another change.")
	pages.shows(first, 1, "merged beside another change")
	pages.shows(second, 2, "open")

	// The pages hear of a close from the forge itself, and the next night still tells of it.
	s.check(s.gitea.Decline("agent", 2))
	pages = s.serve()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if row, _ := pages.views(second.N); !strings.Contains(row, "◆ open") {
			break
		}
	}
	pages.shows(second, 2, "closed")
	if notes := pages.night().Notes; len(notes) != 1 || !strings.HasSuffix(notes[0], second.Request.Branch+" was closed.") {
		t.Errorf("the notes are %q", notes)
	}
	pages.shows(first, 1, "merged beside another change")
	if suite := textOf(s.get(pages.url + "/")); strings.Contains(suite, "is waiting") {
		t.Errorf("a fix still waits: %s", suite)
	}
}
