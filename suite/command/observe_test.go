//go:build unix

package command_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
)

// echoModel returns the address of a service that takes only the tests' own key, and whose model "down" is.
func echoModel(t *testing.T) string {
	model := &simmodel.Server{Behaviour: func(r simmodel.Request) simmodel.Reply {
		if r.Model == "down" {
			return simmodel.Reply{Fault: &simmodel.Fault{Status: http.StatusServiceUnavailable}}
		}
		return simmodel.Text("<answer>Hello</answer>") // as DSPy wants it
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); key != "" && key != "Bearer own-key" {
			t.Errorf("a call came with %q", key)
		}
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// expectOwnCalls runs one batch of tests that each make one call, with the prompt and the start of their name.
func (p *project) expectOwnCalls(s *command.Suite, names ...string) {
	p.Helper()
	for i, r := range p.run(s, p.version(), names...) {
		word, _, _ := strings.Cut(names[i], "_")
		said := suite.Transcript{Messages: r.Transcript.Messages}.Render(0)
		if r.Outcome != suite.Pass || r.Seen == nil || r.Seen.Steps != 1 || len(r.Seen.Sent) != 1 || r.Usage.Calls != 1 || !strings.Contains(said, word) || !strings.Contains(said, "Hello") {
			p.Errorf("%s: got %+v, having seen %+v", names[i], r, r.Seen)
		}
	}
}

const curlTo = `curl -s -H "Authorization: Bearer own-key" "%s/chat/completions" -d '{"model":"{eval}","messages":[
	{"role":"system","content":"You are a careful coding agent."},{"role":"user","content":"{eval}"}]}' >/dev/null`

func TestRelaysAnExportedAddress(t *testing.T) {
	p := newProject(t, "")
	p.Meter = command.Meter{Dollars: true, Prices: map[string]*llm.Price{"openai/one": {Input: 1}, "two": {Input: 1}}}
	settings := each(`test -z "$ANTHROPIC_BASE_URL" && `+fmt.Sprintf(curlTo, "$OPENAI_BASE_URL"), "one", "two", "down", "unpriced")
	settings.Env = []string{"OPENAI_BASE_URL=" + echoModel(t), "ANTHROPIC_BASE_URL="}
	s := p.load(settings)
	p.expectOwnCalls(s, "one", "two")
	p.expect(s, p.version(), "down | error | HTTP 503")
	r, sent, err := s.Observe(t.Context(), p.version(), "one")
	if check(t, err); r.Usage.Dollars == 0 || !sent.Holds(promptText) {
		t.Errorf("got %+v, and sent %q", r, sent)
	}
	_, _, err = s.Observe(t.Context(), p.version(), "unpriced")
	wantError(t, err, "budget.dollars cannot be enforced", `"unpriced"`)
}

func TestRefusesABudgetForUnseenCalls(t *testing.T) {
	p := newProject(t, "")
	settings := each(fmt.Sprintf(curlTo, echoModel(t)), "one")
	if r := p.run(p.load(settings), p.version(), "one")[0]; r.Outcome != suite.Pass || r.Seen != nil {
		t.Errorf("got %+v", r)
	}
	p.Meter.Tokens = true
	_, _, err := p.load(settings).Observe(t.Context(), p.version(), "one")
	wantError(t, err, "budget.tokens cannot be enforced")
}

func TestEachProcessHasItsOwnTemporaryFolder(t *testing.T) {
	p := newProject(t, "")
	s := p.load(each(`mkdir "$TMPDIR/work" "$DSPY_CACHEDIR"`, "one"))
	for _, row := range slices.Repeat([]string{"one | pass"}, 2) {
		p.expect(s, p.version(), row)
	}
}
