package command

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/scratch"
)

// A trap stands in for a process's model service. It keeps the bodies of the
// requests, and refuses each in a way that no SDK retries.
type trap struct {
	mu     sync.Mutex
	bodies strings.Builder
}

func (t *trap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, 8<<20)) // a part is evidence too
	t.mu.Lock()
	t.bodies.Write(body)
	t.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, `{"error":{"type":"invalid_request_error","message":"promptopt only wanted to see this request"}}`)
}

func (t *trap) heard() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bodies.String()
}

// wrap is a Wrapper.
func (t *trap) wrap(_ context.Context, env scratch.Env, _ prompts.Version, _ []string) ([]string, func([]suite.Result) error, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	server := &http.Server{Handler: t, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	url := "http://" + listener.Addr().String()
	direct := strings.TrimPrefix(env.Get("NO_PROXY")+",127.0.0.1", ",")
	return []string{
		"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_BASE=" + url + "/v1", "OPENAI_API_BASE_URL=" + url + "/v1",
		"ANTHROPIC_BASE_URL=" + url, "GOOGLE_GEMINI_BASE_URL=" + url, "AZURE_OPENAI_ENDPOINT=" + url,
		"NO_PROXY=" + direct, "no_proxy=" + direct,
	}, func([]suite.Result) error { return server.Close() }, nil
}
