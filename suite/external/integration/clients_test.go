//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/proxy"
)

// An outcome is what a client library made of a conversation.
type outcome struct {
	Reply, Error string
	Tokens       int
}

// A library is one Python process, since the clients take seconds to load.
type library struct {
	jobs     *json.Encoder
	outcomes *json.Decoder
}

func startLibrary(t *testing.T) library {
	t.Helper()
	cmd := isolated(t, "python", "testdata/clients.py")
	cmd.Stderr = os.Stderr
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return library{json.NewEncoder(in), json.NewDecoder(out)}
}

func (l library) converse(t *testing.T, protocol string, stream bool, fault *simmodel.Fault) (outcome, proxy.Recording) {
	t.Helper()
	server := httptest.NewServer(&simmodel.Server{Behaviour: func(r simmodel.Request) simmodel.Reply {
		switch {
		case r.Stream != stream || !strings.Contains(fmt.Sprint(r.Header), serviceKey):
			return simmodel.Reply{Fault: &simmodel.Fault{Status: 400, Message: "not the call that was meant"}}
		case r.Last().Role == llm.ToolRole:
			return simmodel.Reply{Text: "Zürich has 21 °C, and so has Bern.", Fault: fault}
		}
		return simmodel.Reply{Text: "Let me look.", Calls: []llm.Call{{Name: "weather", Args: `{"city":"Zürich"}`}, {Name: "weather", Args: `{"city":"Bern"}`}}}
	}})
	defer server.Close()
	t.Setenv("SERVICE_KEY", serviceKey)
	v := prompts.New(prompts.Part{Name: "system.md", Text: "You report the weather in few words.\n"})
	p, err := proxy.New(llm.Endpoint{BaseURL: server.URL + "/v1", APIKeyEnv: "SERVICE_KEY"}, proxy.OpenAI, v)
	if err != nil {
		t.Fatal(err)
	}
	session := p.Session(v, nil)
	address, err := session.Listen()
	if err == nil {
		err = l.jobs.Encode(map[string]any{"protocol": protocol, "stream": stream, "env": session.Env(address)})
	}
	var o outcome
	if err == nil {
		err = l.outcomes.Decode(&o)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o, session.Close()
}

const untilReply = `user: How warm is Zürich?
agent: Let me look.
agent calls weather {"city":"Zürich"}
agent calls weather {"city":"Bern"}
tool result: Zürich: 21 °C
tool result: Bern: 21 °C`

func TestClientLibraries(t *testing.T) {
	l := startLibrary(t)
	faults := map[string]*simmodel.Fault{"sound": nil, "dropped": {CutBody: true}, "ended early": {CutStream: true}, "refused": {Status: 500}}
	for _, protocol := range []string{"chat", "responses", "messages", "gemini"} {
		for _, stream := range []bool{false, true} {
			for name, fault := range faults {
				t.Run(fmt.Sprintf("%s/stream=%t/%s", protocol, stream, name), func(t *testing.T) {
					o, r := l.converse(t, protocol, stream, fault)
					want := untilReply
					if fault == nil {
						want += "\nagent: " + o.Reply
					}
					if got := (suite.Transcript{Messages: r.Turns}).Render(0); got != want || !r.Reached {
						t.Errorf("the prompt reached the model: %t; the transcript is\n%s\nwant\n%s", r.Reached, got, want)
					}
					if (r.Fault != nil) != (fault != nil) || (o.Error != "") != (fault != nil) {
						t.Errorf("the proxy saw the fault %v, and the library %q", r.Fault, o.Error)
					}
					if fault == nil && (o.Tokens != r.Usage.Tokens() || r.Usage.Estimated) {
						t.Errorf("the library counted %d tokens, and the proxy %+v", o.Tokens, r.Usage)
					}
				})
			}
		}
	}
}
