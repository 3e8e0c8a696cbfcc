package proxy_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/proxy"
)

const (
	key    = "sk-test-0123456789abcdef"
	prompt = "You are a careful engineer.\n"
)

func version(text string) prompts.Version {
	return prompts.New(prompts.Part{Name: "AGENTS.md", Text: text})
}

// clearEnv keeps the machine's own services and keys out of a test.
func clearEnv(t testing.TB) {
	for name := range strings.FieldsSeq("OPENAI_BASE_URL OPENAI_API_KEY ANTHROPIC_BASE_URL ANTHROPIC_API_KEY GOOGLE_GEMINI_BASE_URL GEMINI_API_KEY " +
		"AZURE_OPENAI_ENDPOINT AZURE_OPENAI_API_KEY") {
		t.Setenv(name, "")
	}
}

func serve(t testing.TB, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newProxy(t testing.TB, service http.Handler) *proxy.Proxy {
	t.Setenv("SERVICE_KEY", key)
	e := llm.Endpoint{BaseURL: serve(t, service) + "/v1", APIKeyEnv: "SERVICE_KEY", Price: &llm.Price{Input: 1e6, Output: 2e6, Cached: new(0.0)}}
	return must(proxy.New(e, proxy.AnyMaker, version(prompt)))
}

// A trial is a session, as an agent sees it.
type trial struct {
	*proxy.Session
	address string
}

func open(p *proxy.Proxy, text string, enough func(proxy.Recording) bool) trial {
	session := p.Session(version(text), enough)
	return trial{session, must(session.Listen())}
}

var client = &http.Client{
	Transport:     &http.Transport{},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post returns the status and as much of the body as came.
func post(url, body string) (int, string) {
	req := must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+proxy.DummyKey)
	req.Header.Set("X-Stainless-Lang", "go")
	resp, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(reply)
}

// chat sends messages, each written as "role: text" or "tool ID: text", with a tool on offer.
func (tr trial) chat(messages ...string) (int, string) {
	return post(tr.BaseURL(tr.address, proxy.OpenAI)+"/chat/completions", chatBody(true, messages...))
}

func chatBody(tools bool, messages ...string) string {
	var list []map[string]string
	for _, m := range messages {
		head, text, _ := strings.Cut(m, ": ")
		role, id, _ := strings.Cut(head, " ")
		list = append(list, map[string]string{"role": role, "content": text, "tool_call_id": id})
	}
	body := map[string]any{"model": "m", "messages": list}
	if tools {
		body["tools"] = json.RawMessage(`[{"type":"function","function":{"name":"run"}}]`)
	}
	return string(must(json.Marshal(body)))
}

// canned answers with each body in turn. One that starts with a number has that status.
func canned(bodies ...string) http.Handler {
	queue := make(chan string, len(bodies))
	for _, body := range bodies {
		queue <- body
	}
	close(queue)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		body, status := <-queue, 0
		if head, rest, _ := strings.Cut(body, " "); json.Unmarshal([]byte(head), &status) == nil {
			body = rest
		}
		w.WriteHeader(cmp.Or(status, http.StatusOK))
		_, _ = io.WriteString(w, body)
	})
}

func says(text string) string {
	return `{"choices":[{"message":{"content":"` + text + `"},"finish_reason":"stop"}]}`
}

func calls(id, name string) string {
	return `{"choices":[{"message":{"tool_calls":[{"id":"` + id + `","function":{"name":"` + name + `","arguments":"{}"}}]}}]}`
}

func sse(events ...string) string {
	return "data: " + strings.Join(events, "\r\n\r\ndata: ") + "\r\n\r\n"
}

func wantTurns(t *testing.T, r proxy.Recording, want ...string) {
	t.Helper()
	if got := (suite.Transcript{Messages: r.Turns}).Render(0); got != strings.Join(want, "\n") {
		t.Errorf("got the transcript\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}
