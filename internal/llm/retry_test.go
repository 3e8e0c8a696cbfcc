package llm_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
)

func sayHi(simmodel.Request) simmodel.Reply { return simmodel.Text("hi") }

// callMany makes calls from each of several workers, and wants every one to succeed.
func callMany(t *testing.T, c *llm.Client, workers, each int) {
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for range each {
				if reply, err := c.Complete(t.Context(), hello()); err != nil || reply.Message.Content != "hi" {
					t.Errorf("got %+v, %v", reply, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestNoCallIsLostWhenAFifthOfTriesFail(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", "responses"} {
		sim := &simmodel.Server{Behaviour: sayHi, FaultRate: 0.2, Seed: 1}
		callMany(t, client(t, llm.Endpoint{BaseURL: serve(t, sim), API: api}), 25, 20)
		if sim.Calls() < 580 || sim.Calls() > 670 {
			t.Errorf("%s: 500 calls took %d tries, want about 625", api, sim.Calls())
		}
	}
}

func TestConnectionsAreReused(t *testing.T) {
	var opened atomic.Int64
	srv := httptest.NewUnstartedServer(&simmodel.Server{Behaviour: sayHi, Latency: time.Millisecond})
	srv.Config.ConnState = func(_ net.Conn, s http.ConnState) {
		if s == http.StateNew {
			opened.Add(1)
		}
	}
	srv.Start()
	defer srv.Close()
	callMany(t, client(t, llm.Endpoint{BaseURL: srv.URL}), 32, 20)
	if opened.Load() > 64 {
		t.Errorf("32 workers opened %d connections", opened.Load())
	}
}

func TestAServerThatIsDownIsGivenUpSoon(t *testing.T) {
	t.Parallel()
	srv := httptest.NewServer(http.NotFoundHandler())
	srv.Close()
	reply, err := client(t, llm.Endpoint{BaseURL: srv.URL + "/v1?key=in-the-query", Retries: new(100)}).Complete(t.Context(), hello())
	expectError(t, err, "check that the server is running", "!in-the-query")
	if errors.Is(err, llm.ErrFatal) || reply.Waited < time.Second || reply.Waited > 6*time.Second {
		t.Errorf("got %v after %v", err, reply.Waited)
	}
}

func TestTimeLimits(t *testing.T) {
	t.Parallel()
	url := serve(t, &simmodel.Server{Behaviour: sayHi, Latency: time.Minute})
	err := client(t, llm.Endpoint{BaseURL: url, Timeout: 30 * time.Millisecond}).Probe(t.Context())
	expectError(t, err, "no reply within 30ms (tried 3 times)")
	if errors.Is(err, context.DeadlineExceeded) {
		t.Error("the endpoint's timeout reads as the caller's deadline")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	reply, err := client(t, llm.Endpoint{BaseURL: url}).Complete(ctx, hello())
	if !errors.Is(err, context.DeadlineExceeded) || reply.Waited > 100*time.Millisecond {
		t.Errorf("a slow model gave %v, with %v put down to waiting", err, reply.Waited)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	for _, a := range []canned{
		{429, `{}`, "retry-after-ms", "200"},
		{429, `{}`, "retry-after", "0.2"},
		{503, `{}`, "retry-after", "0.2"},
		{status: 429, body: `[{"error":{"message":"You exceeded your current quota.\nPlease retry in 0.2s."}}]`},
	} {
		reply := complete(t, client(t, llm.Endpoint{BaseURL: newService(t, a, ok(chatOK)).url}), hello())
		if reply.Waited < 200*time.Millisecond || reply.Waited > 2*time.Second {
			t.Errorf("%+v: waited %v", a, reply.Waited)
		}
	}
	tomorrow := time.Now().Add(24 * time.Hour).UTC().Format(http.TimeFormat)
	err := client(t, llm.Endpoint{BaseURL: newService(t, canned{429, `{}`, "retry-after", tomorrow}).url}).Probe(t.Context())
	expectError(t, err, llm.ErrFatal.Error(), "asks for a wait of 2")
}

func TestRateLimitsUseNoRetries(t *testing.T) {
	slow := canned{429, `{}`, "retry-after-ms", "1"}
	s := newService(t, slow, slow, slow, slow, canned{status: 500}, ok(chatOK))
	if got := complete(t, client(t, llm.Endpoint{BaseURL: s.url, Retries: new(1)}), hello()); got.Message.Content != "hi" {
		t.Errorf("got %+v", got)
	}
}

func TestARateLimitSlowsEveryClientOfTheAccountThenLifts(t *testing.T) {
	t.Setenv("OTHER_KEY", "another-account")
	s := newService(t, canned{429, `{}`, "retry-after-ms", "400"}, ok(chatOK))
	expectError(t, client(t, llm.Endpoint{BaseURL: s.url, Retries: new(0)}).Probe(t.Context()), "429")

	if w := complete(t, client(t, llm.Endpoint{BaseURL: s.url, APIKeyEnv: "OTHER_KEY"}), hello()).Waited; w > 200*time.Millisecond {
		t.Errorf("another account waited %v", w)
	}
	c := client(t, llm.Endpoint{BaseURL: s.url + "/", Model: "another"})
	waited := func(calls int) (sum time.Duration) {
		for range calls {
			sum += complete(t, c, hello()).Waited
		}
		return sum
	}
	pause, slowed, _, lifted := waited(1), waited(10), waited(30), waited(10)
	if pause < 200*time.Millisecond || slowed < 50*time.Millisecond || lifted > slowed/2 {
		t.Errorf("waited %v, then %v over ten calls, and at last %v over ten", pause, slowed, lifted)
	}
}
