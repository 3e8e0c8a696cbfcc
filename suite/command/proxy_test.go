//go:build unix

package command_test

import (
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
	"github.com/promptopt/promptopt/suite/proxy"
)

func TestThroughTheProxy(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	server := httptest.NewServer(&simmodel.Server{Behaviour: func(r simmodel.Request) simmodel.Reply {
		if r.Model == "down" {
			return simmodel.Reply{Fault: &simmodel.Fault{Status: 500}}
		}
		return simmodel.Text("Hello")
	}})
	defer server.Close()
	p := newProject(t, "")
	saved := prompts.New(prompts.Part{Name: p.version().Parts[0].Name, Text: "You are a careful engineer.\n"})
	through, err := proxy.New(llm.Endpoint{BaseURL: server.URL + "/v1"}, proxy.AnyMaker, saved)
	check(t, err)
	// Both tests always pass, and always send the saved text.
	settings := each(`curl -s "$OPENAI_BASE_URL/chat/completions" >/dev/null -d '{"model":"{eval}","messages":[
		{"role":"system","content":"You are a careful engineer."},{"role":"user","content":"Hi"}]}'`, "up", "down")
	settings.Proxy = true
	s, err := p.tryLoad(settings, command.Through(through, settings))
	check(t, err)
	try := func(id string, v prompts.Version) (r suite.Result, err error) {
		err = s.Runner.Run(t.Context(), []suite.Request{{Eval: id, Prompt: v}}, func(got suite.Result) { r = got })
		return r, err
	}

	if r, err := try("up", saved); r.Outcome != suite.Pass || r.Transcript.Render(0) != "user: Hi\nagent: Hello" || r.Usage.Tokens() == 0 {
		t.Errorf("got %+v, %v", r, err)
	}
	if r, err := try("down", saved); r.Outcome != suite.Error || !strings.Contains(r.Reason, "HTTP 500") {
		t.Errorf("got %+v, %v", r, err)
	}
	parts := slices.Clone(saved.Parts)
	parts[0].Text += "Always run the tests.\n"
	_, err = try("up", prompts.New(parts...))
	wantError(t, err, "never reached the model")
}
