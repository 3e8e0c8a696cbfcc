package llm_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
)

const (
	chatOK      = `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`
	responsesOK = `{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"hi"}]}]}`
)

func hello() llm.Request {
	return llm.Request{
		Messages: []llm.Message{{Role: llm.System, Content: "Be brief."}, {Role: llm.User, Content: "Hello"}},
		Tools:    []llm.Tool{{Name: "run", Parameters: json.RawMessage(`{"type":"object","properties":{"why":{},"command":{}}}`)}},
	}
}

// A canned is one answer of a fake service.
type canned struct {
	status      int
	body        string
	name, value string // a header
}

func ok(body string) canned { return canned{status: http.StatusOK, body: body} }

type received struct {
	uri, body string
	header    http.Header
}

// A service gives its answers in turn, repeating the last, and keeps the requests.
type service struct {
	url string
	mu  sync.Mutex
	got []received
}

func newService(t *testing.T, answers ...canned) *service {
	s := &service{}
	s.url = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		a := answers[min(len(s.got), len(answers)-1)]
		s.got = append(s.got, received{r.RequestURI, string(body), r.Header})
		s.mu.Unlock()
		if a.name != "" {
			w.Header().Set(a.name, a.value)
		}
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
	}))
	return s
}

func (s *service) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.got
}

func (s *service) last() received { return s.requests()[len(s.requests())-1] }

func serve(t testing.TB, h http.Handler) string {
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	return srv.URL
}

func client(t testing.TB, e llm.Endpoint) *llm.Client {
	t.Helper()
	if e.Model == "" {
		e.Model = "m"
	}
	c, err := llm.New(e)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func complete(t testing.TB, c *llm.Client, req llm.Request) llm.Reply {
	t.Helper()
	reply, err := c.Complete(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// answerCalls returns req carried on by m, and an empty result for each of its calls.
func answerCalls(req llm.Request, m llm.Message) llm.Request {
	req.Messages = append(req.Messages, m)
	for _, c := range m.Calls {
		req.Messages = append(req.Messages, llm.Message{Role: llm.ToolRole, CallID: c.ID})
	}
	return req
}

// expect checks that text has each part, and lacks each that starts with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, p := range parts {
		if p, lacks := strings.CutPrefix(p, "!"); strings.Contains(text, p) == lacks {
			t.Errorf("holding %s should be %v of:\n%s", p, !lacks, text)
		}
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	expect(t, err.Error(), parts...)
}
