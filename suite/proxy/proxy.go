// Package proxy stands between an agent and its model. It passes calls on as
// they are, adds the real key, and reads them into the turns of a transcript.
// Each trial has a Tap: a server of its own, at a path that cannot be guessed.
package proxy

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
)

// DummyKey is all that an agent knows of a key.
const DummyKey = "promptopt-dummy-key"

// A Proxy opens taps to a model service. It is safe for concurrent use.
type Proxy struct {
	upstreams [len(makers)]upstream
	price     *llm.Price
	transport *http.Transport
	quiet     *log.Logger
	saved     prompts.Version
	// proven holds the ids of the versions that some trial has shown to reach the model.
	proven sync.Map
}

// New returns a proxy to an endpoint, for an agent that uses a maker's client,
// or AnyMaker's. saved is the version in the project's files: an agent that
// ignores a candidate sends that one, so only what differs from it is proof.
func New(e llm.Endpoint, client Maker, saved prompts.Version) (*Proxy, error) {
	u, err := newUpstreams(e, client)
	if err != nil {
		return nil, err
	}
	return &Proxy{upstreams: u, price: e.Price, saved: saved, quiet: log.New(io.Discard, "", 0), transport: llm.NewPool(64 << 10)}, nil
}

// A Tap serves and records the model calls of one trial.
type Tap struct {
	proxy  *Proxy
	secret string
	server *http.Server
	enough func(Recording) bool
	ended  chan struct{}

	mu     sync.Mutex
	closed bool
	// last is closed once every call so far is in the recording.
	last     chan struct{}
	recorder *recorder
}

// Tap returns a tap for one trial of a version. enough, if set, is shown the
// recording after each call. Once it returns true the turns are final, and
// further calls are refused.
func (p *Proxy) Tap(v prompts.Version, enough func(Recording) bool) *Tap {
	t := &Tap{proxy: p, secret: rand.Text(), enough: enough, ended: make(chan struct{}), last: make(chan struct{}), recorder: newRecorder(p, v)}
	t.server = &http.Server{Handler: http.HandlerFunc(t.serve), ErrorLog: p.quiet, ReadHeaderTimeout: time.Minute}
	close(t.last)
	return t
}

// Listen serves on a free port of the loopback interface, and returns its address.
func (t *Tap) Listen() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	t.Serve(l)
	return l.Addr().String(), nil
}

// Serve serves on l in the background, and closes it with the tap.
func (t *Tap) Serve(l net.Listener) {
	go func() { _ = t.server.Serve(l) }() // it ends with Close
}

// BaseURL is what a maker's clients take as their base URL, if the tap is served at address.
func (t *Tap) BaseURL(address string, maker Maker) string {
	return "http://" + address + "/" + t.secret + "/" + makers[maker].route + makers[maker].version
}

// Env returns the variables that send each maker's clients to the tap.
func (t *Tap) Env(address string) []string {
	env := []string{"OPENAI_API_BASE=" + t.BaseURL(address, OpenAI)} // LangChain's and LiteLLM's name
	for maker, m := range makers {
		env = append(env, m.URLEnv+"="+t.BaseURL(address, Maker(maker)), m.KeyEnv+"="+DummyKey)
	}
	return env
}

// Redirected returns a variable to which get gives another base URL than the
// caller's environment does, or "". A tap would override it.
func Redirected(get func(name string) string) string {
	for _, m := range makers {
		if get(m.URLEnv) != os.Getenv(m.URLEnv) {
			return m.URLEnv
		}
	}
	return ""
}

// Ended is closed once the trial need not go on: enough has returned true, or
// the service has refused the whole run.
func (t *Tap) Ended() <-chan struct{} { return t.ended }

// Close drops the calls in flight, and returns what was recorded.
func (t *Tap) Close() Recording {
	t.mu.Lock()
	t.closed = true
	last := t.last
	t.mu.Unlock()
	_ = t.server.Close() // nothing is left to do about a listener that will not close
	<-last
	return t.recorder.recording()
}

// enqueue gives a call its place in the recording, which is the order of
// arrival. The call is read in the background once done is called, so that
// the agent never waits for that.
func (t *Tap) enqueue(x *exchange) (done func(), ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.hasEnded() {
		return nil, false
	}
	before, recorded := t.last, make(chan struct{})
	t.last = recorded
	return func() {
		x.end = time.Now()
		go func() {
			defer close(recorded)
			<-before
			t.record(x)
		}()
	}, true
}

func (t *Tap) record(x *exchange) {
	if t.hasEnded() {
		t.recorder.pay(x.read())
		return
	}
	t.recorder.add(x)
	r := t.recorder.recording()
	t.recorder.EndedEarly = t.enough != nil && t.enough(r)
	if t.recorder.EndedEarly || errors.Is(r.Fault, llm.ErrFatal) {
		close(t.ended)
	}
}

func (t *Tap) hasEnded() bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}
