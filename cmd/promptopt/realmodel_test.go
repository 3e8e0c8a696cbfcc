//go:build realmodel

package main_test

import (
	"encoding/json"
	"io"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
)

// The smallest model seldom calls a tool, so this asserts the protocol and not
// the outcomes.
func TestRealModelAnswersARun(t *testing.T) {
	model, address := os.Getenv("PROMPTOPT_AGENT_MODEL"), os.Getenv("PROMPTOPT_AGENT_BASE_URL")
	server, err := url.Parse(strings.TrimSuffix(address, "/v1"))
	if err != nil || model == "" || address == "" {
		t.Fatal("run this under `examples/demo/with-model --small`")
	}
	var sent output
	s := newSite(t, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		r.Out.Body = io.NopCloser(io.TeeReader(r.In.Body, &sent))
	}})
	s.env = append(s.env, "PROMPTOPT_AGENT_MODEL="+model, "PROMPTOPT_AGENT_MAX_TOKENS=48", "PROMPTOPT_AGENT_MAX_STEPS=2")

	r := s.run(0, "run", "--trials=1", "--concurrency=1", "--json").result()
	if r.Ending != "measured" || r.Cost.Trials != 3 || r.Cost.Errors != 0 {
		t.Fatalf("the run was %+v, want three trials and no error", r)
	}
	if !strings.Contains(sent.String(), `"name":"run_command"`) {
		t.Errorf("no tool was offered in %s", &sent)
	}
	// The prompt and an input come to under 60 tokens: the rest are the tools.
	if u := r.Cost.Usage; u.Estimated || u.Calls < 3 || u.Input < 150*u.Calls || u.Output == 0 {
		t.Errorf("the usage is %+v, want the server's own count, with the tools in it", u)
	}

	answers := 0
	for _, trial := range s.export()["trial"] {
		var shown struct {
			Transcript struct {
				Messages []struct {
					Role, Content string
					Calls         []any
				}
			}
		}
		s.must(json.Unmarshal([]byte(s.run(0, "show", trial.ID, "--json").stdout.String()), &shown))
		for _, m := range shown.Transcript.Messages {
			if m.Role == "assistant" && (m.Content != "" || len(m.Calls) > 0) {
				answers++
			}
		}
	}
	if answers == 0 {
		t.Error("no stored transcript holds an answer from the model")
	}
}
