package llm_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
)

func TestAConversationArrivesWhole(t *testing.T) {
	for _, api := range []string{"chat", "responses"} {
		sim := &simmodel.Server{Record: true, Behaviour: func(r simmodel.Request) simmodel.Reply {
			if r.Last().Role == llm.ToolRole {
				return simmodel.Reply{Text: "Do", Cut: true}
			}
			return simmodel.Reply{Text: "On it <now>.", Calls: []llm.Call{{Name: "run", Args: `{"a":1}`}, {Name: "run", Args: `{}`}}}
		}}
		c := client(t, llm.Endpoint{BaseURL: serve(t, sim), API: api})
		first := complete(t, c, hello())
		stored := first.Message
		stored.Replay = nil
		want := answerCalls(hello(), stored)
		for _, m := range []llm.Message{first.Message, stored} {
			reply := complete(t, c, answerCalls(hello(), m))
			got := sim.Requests()[sim.Calls()-1]
			if !reflect.DeepEqual(got.Messages, want.Messages) || !reflect.DeepEqual(got.Tools, want.Tools) || len(got.Messages) != 5 {
				t.Errorf("%s: the service got %s", api, got.Body)
			}
			if first.Cut || !reply.Cut || reply.Message.Content != "Do" || reply.Usage.Calls != 1 || reply.Usage.Estimated {
				t.Errorf("%s: replies %+v, then %+v", api, first, reply)
			}
		}
	}
}

func TestRequestBodies(t *testing.T) {
	// go-openai by itself would refuse these settings for a model of this name.
	tuned := llm.Endpoint{
		Model: "o3-local", Temperature: new(0.0), TopP: new(0.9), MaxTokens: 50, ReasoningEffort: "low",
		ExtraBody: json.RawMessage(`{"provider": {"order": ["b"], "allow_fallbacks": false}, "include": null}`),
	}
	const (
		messages  = `[{"role":"system","content":"Be brief."},{"role":"user","content":"Hello"}]`
		schema    = `"name":"run","parameters":{"type":"object","properties":{"why":{},"command":{}}}`
		chat      = `"messages":` + messages + `,"stream":false,"tools":[{"function":{` + schema + `},"type":"function"}]}`
		responses = `"input":` + messages + `,"tools":[{` + schema + `,"strict":false,"type":"function"}]}`
		provider  = `"model":"o3-local","provider":{"order":["b"],"allow_fallbacks":false},`
	)
	for _, c := range []struct {
		e                llm.Endpoint
		api, reply, want string
	}{
		{llm.Endpoint{}, "chat", chatOK, `{"max_tokens":99,"model":"m",` + chat},
		{tuned, "chat", chatOK, `{"max_tokens":50,` + provider + `"reasoning_effort":"low","temperature":0,"top_p":0.9,` + chat},
		{llm.Endpoint{}, "responses", responsesOK, `{"include":["reasoning.encrypted_content"],"max_output_tokens":99,"model":"m","store":false,` + responses},
		{tuned, "responses", responsesOK, `{"max_output_tokens":50,` + provider + `"reasoning":{"effort":"low"},"store":false,"temperature":0,"top_p":0.9,` + responses},
	} {
		s := newService(t, ok(c.reply))
		c.e.BaseURL, c.e.API = s.url, c.api
		model, req := client(t, c.e), hello()
		req.MaxTokens = 99
		for range 5 {
			if complete(t, model, req); s.last().body != c.want {
				t.Fatalf("got  %s\nwant %s", s.last().body, c.want)
			}
		}
	}
}

func TestWhatServicesWantBackIsSentBack(t *testing.T) {
	const call = `{"id":"c1","type":"function","function":{"name":"run","arguments":"{}"}}`
	const items = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"gAAA"},` +
		`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Hm."}]},` +
		`{"type":"function_call","id":"fc_1","call_id":"c1","name":"run","arguments":"{}"}`
	message := func(fields string) string { return `{"choices":[{"finish_reason":"stop","message":{` + fields + `}}]}` }
	for name, c := range map[string]struct {
		api, reply string
		want       []string
	}{
		"empty tool result": {"chat", message(`"tool_calls":[` + call + `]`), []string{`{"content":"","role":"tool","tool_call_id":"c1"}`}},
		"empty reply":       {"chat", message(`"content":null`), []string{`{"content":"","role":"assistant"}`}},
		"DeepSeek":          {"chat", message(`"reasoning_content":"hm","tool_calls":[` + call + `]`), []string{`"reasoning_content":"hm"`}},
		"OpenRouter": {
			"chat", message(`"reasoning":null,"reasoning_details":[{"type":"t","data":"x"}],"tool_calls":[` + call + `]`),
			[]string{`"reasoning_details":[{"type":"t","data":"x"}]`, "!null"},
		},
		"Gemini": {
			"chat", message(`"tool_calls":[{"id":"","function":{"name":"run"},"extra_content":{"google":{"thought_signature":"s"}}},{"function":{"name":"run"}}]`),
			[]string{`{"extra_content":{"google":{"thought_signature":"s"}},"function":{"arguments":"{}","name":"run"},"id":"call_2_0"`, `"tool_call_id":"call_2_1"`},
		},
		"broken arguments": {"chat", message(`"tool_calls":[{"id":"c1","function":{"name":"run","arguments":"{oops"}}]`), []string{`"arguments":"{}"`}},
		"Responses":        {"responses", `{"status":"completed","output":[` + items + `]}`, []string{items + `,{"type":"function_call_output","call_id":"c1","output":""}`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t, ok(c.reply))
			model := client(t, llm.Endpoint{BaseURL: s.url, API: c.api})
			complete(t, model, answerCalls(hello(), complete(t, model, hello()).Message))
			expect(t, s.last().body, append(c.want, `"why":{},"command":{}`, `"model":"m"`, `!"model":""`)...)
		})
	}
}

func TestARefusalTeachesTheClientOnce(t *testing.T) {
	for _, c := range []struct{ api, refusal, reply, want string }{
		{"chat", `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.","param":"max_tokens"}}`, chatOK, `"max_completion_tokens":20`},
		{"responses", `{"error":{"message":"Encrypted content is not supported with this model.","param":"include"}}`, responsesOK, "!include"},
	} {
		s := newService(t, canned{status: 400, body: c.refusal}, ok(c.reply))
		model := client(t, llm.Endpoint{BaseURL: s.url, API: c.api, MaxTokens: 20, Retries: new(0)})
		complete(t, model, hello())
		complete(t, model, hello())
		expect(t, s.last().body, c.want, `!"max_tokens"`)
		if n := len(s.requests()); n != 3 {
			t.Errorf("%s: %d requests, want 3", c.api, n)
		}
	}
}

func TestAMalformedCallIsAnEmptyReply(t *testing.T) {
	for _, a := range []canned{
		ok(`{"system_fingerprint":"fp_ollama","choices":[{"message":{"role":"assistant","content":""},"finish_reason":"stop"}]}`),
		{status: 500, body: `{"error":{"message":"error parsing tool call: raw='{', err=unexpected end of JSON input"}}`},
		{status: 400, body: `{"error":{"message":"Failed to call a function.","code":"tool_use_failed"}}`},
	} {
		s := newService(t, a)
		reply := complete(t, client(t, llm.Endpoint{BaseURL: s.url}), hello())
		if !reflect.DeepEqual(reply.Message, llm.Message{Role: llm.Assistant}) || len(s.requests()) != 1 {
			t.Errorf("%s: got %+v after %d requests", a.body, reply, len(s.requests()))
		}
	}
}

func TestOllamaDroppingMessagesIsAnOverflow(t *testing.T) {
	s := newService(t, ok(`{"system_fingerprint":"fp_ollama","choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":4096}}`))
	c, req := client(t, llm.Endpoint{BaseURL: s.url}), hello()
	complete(t, c, req)
	req.Messages[1].Content = strings.Repeat("word ", 5000)
	reply, err := c.Complete(t.Context(), req)
	expectError(t, err, "OLLAMA_CONTEXT_LENGTH")
	if !errors.Is(err, llm.ErrOverflow) || reply.Usage.Input != 4096 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestUsageAndDollars(t *testing.T) {
	const hi = `{"choices":[{"message":{"content":"hi there"}}]`
	for _, c := range []struct {
		api, reply string
		want       llm.Usage
		micros     float64
	}{
		{"chat", hi + `,"usage":{"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":60}}}`, llm.Usage{Input: 100, Cached: 60, Output: 10}, 210},
		{"chat", hi + `,"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":150}}`, llm.Usage{Input: 100, Output: 50}, 700},
		{"chat", hi + `}`, llm.Usage{Input: 18, Output: 3, Estimated: true}, 66},
		{"responses", `{"output":[],"usage":{"input_tokens":100,"output_tokens":10,"input_tokens_details":{"cached_tokens":60}}}`, llm.Usage{Input: 100, Cached: 60, Output: 10}, 210},
	} {
		e := llm.Endpoint{BaseURL: newService(t, ok(c.reply)).url, API: c.api, Price: &llm.Price{Input: 2, Output: 10, Cached: new(0.5)}}
		got := complete(t, client(t, e), hello()).Usage
		c.want.Calls, c.want.Dollars = 1, got.Dollars
		if got != c.want || math.Abs(got.Dollars*1e6-c.micros) > 1e-6 {
			t.Errorf("%s: got %+v, want %+v at %v millionths of a dollar", c.reply, got, c.want, c.micros)
		}
	}
}

func TestProbeTools(t *testing.T) {
	for want, reply := range map[string]simmodel.Reply{"": simmodel.Call("read_file", "{}"), "--jinja": simmodel.Text("Sure."), "repeat_penalty": {}, "max_tokens": {Cut: true}} {
		c := client(t, llm.Endpoint{BaseURL: serve(t, &simmodel.Server{Behaviour: func(simmodel.Request) simmodel.Reply { return reply }})})
		if err := c.Probe(t.Context()); err != nil {
			t.Error(err)
		}
		if err := c.ProbeTools(t.Context()); want != "" || err != nil {
			expectError(t, err, want, "tried 3 times")
		}
	}
}

// BenchmarkComplete times a small call over loopback, the server's part included.
func BenchmarkComplete(b *testing.B) {
	c := client(b, llm.Endpoint{BaseURL: serve(b, &simmodel.Server{Behaviour: func(simmodel.Request) simmodel.Reply {
		return simmodel.Call("run", `{"command":"go test"}`)
	}})})
	req := hello()
	req.Messages[0].Content = strings.Repeat("Be brief. ", 50)
	b.ReportAllocs()
	for b.Loop() {
		complete(b, c, req)
	}
}
