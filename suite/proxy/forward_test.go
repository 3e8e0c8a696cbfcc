package proxy_test

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/suite/proxy"
)

// echo answers with what it was sent, and KEY for the planted key.
var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	h := r.Header
	sent := strings.ReplaceAll(h.Get("Authorization")+h.Get("X-Api-Key")+h.Get("X-Goog-Api-Key"), key, "KEY")
	fmt.Fprintf(w, "%s key=%s lang=%s %s", r.RequestURI, sent, h.Get("X-Stainless-Lang"), must(io.ReadAll(r.Body)))
})

func TestCallsPassUnchangedButForTheKey(t *testing.T) {
	tr := open(newProxy(t, echo), prompt, nil)
	defer tr.Close()
	const body = `{ "z":1.0,  "a":"\u00e9" }`
	for _, c := range []struct {
		maker      proxy.Maker
		path, want string
	}{
		{proxy.OpenAI, "/chat/completions", "/v1/chat/completions key=Bearer "},
		{proxy.OpenAI, "/embeddings", "/v1/embeddings key=Bearer "},
		{proxy.Anthropic, "/v1/messages?beta=true", "/v1/messages?beta=true key="},
		{proxy.Google, "/v1beta/models/m:streamGenerateContent?alt=sse&key=dummy", "/v1beta/models/m:streamGenerateContent?alt=sse key="},
	} {
		if _, got := post(tr.BaseURL(tr.address, c.maker)+c.path, body); got != c.want+"KEY lang=go "+body {
			t.Errorf("%s: the service got %s", c.path, got)
		}
	}
}

func TestAKeyGoesOnlyWhereItBelongs(t *testing.T) {
	own, other := serve(t, echo), serve(t, echo)
	clearEnv(t)
	t.Setenv("OPENAI_BASE_URL", own+"/v1")
	t.Setenv("OPENAI_API_KEY", "openai-key")
	t.Setenv("ANTHROPIC_BASE_URL", own+"/claude")
	t.Setenv("ANTHROPIC_API_KEY", "anthropic-key")
	for _, c := range []struct {
		baseURL string
		maker   proxy.Maker
		want    string
	}{
		{"", proxy.OpenAI, "/v1/x key=Bearer openai-key "},
		{"", proxy.Anthropic, "/claude/x key=anthropic-key "},
		{own + "/v1/", proxy.OpenAI, "/v1/x key=Bearer openai-key "},
		{own + "/another/v1", proxy.OpenAI, "/another/v1/x key= "},
		{other + "/v1", proxy.OpenAI, "/v1/x key= "},
		{other, proxy.Anthropic, "/x key= "},
	} {
		tr := open(must(proxy.New(llm.Endpoint{BaseURL: c.baseURL}, proxy.AnyMaker, version(prompt))), prompt, nil)
		if _, got := post(tr.BaseURL(tr.address, c.maker)+"/x", ""); !strings.HasPrefix(got, c.want) {
			t.Errorf("base_url %q: got %q, want %q", c.baseURL, got, c.want)
		}
		tr.Close()
	}
	if _, err := proxy.New(llm.Endpoint{}, proxy.Google, version(prompt)); err == nil || !strings.Contains(err.Error(), "GEMINI_API_KEY is not set") {
		t.Errorf("without its key: %v", err)
	}
}

func TestACallGoesToNoOtherMaker(t *testing.T) {
	clearEnv(t)
	t.Setenv("ANTHROPIC_BASE_URL", serve(t, echo))
	t.Setenv("OPENAI_BASE_URL", "not a URL")
	tr := open(must(proxy.New(llm.Endpoint{}, proxy.AnyMaker, version(prompt))), prompt, nil)
	status, _ := tr.chat("user: Hi")
	if r := tr.Close(); status != http.StatusUnauthorized || !errors.Is(r.Fault, llm.ErrFatal) || r.Usage.Calls > 0 {
		t.Errorf("status %d, recording %+v", status, r)
	}
}

func TestNeitherAgentNorRecordingLearnsTheKey(t *testing.T) {
	tr := open(newProxy(t, canned(`401 {"error":{"message":"bad key `+key+`"}}`)), prompt, nil)
	_, reply := tr.chat("user: Hi")
	seen := fmt.Sprint(reply, tr.Env(tr.address), tr.Close())
	if strings.Contains(seen, key) || strings.Count(seen, "bad key [redacted SERVICE_KEY]") != 2 {
		t.Error(seen)
	}
}

func TestNoReplyHandsOverACredential(t *testing.T) {
	clearEnv(t)
	const slashed = "sk-planted/0123456789abcdef"
	t.Setenv("OPENAI_API_KEY", slashed)
	for _, reply := range []string{
		`{"error":{"message":"bad key ` + slashed + `"}}`,
		sse(`{"error":{"message":"bad key ` + slashed + `"}}`),
		`401 {"error":{"message":"bad key sk-planted\/0123456789abcdef"}}`,
		`403 no access with ?sig=planted-signature`,
		`307 moved to /v2?sig=planted-signature`,
	} {
		t.Setenv("OPENAI_BASE_URL", serve(t, canned(reply))+"/v1?sig=planted-signature")
		tr := open(must(proxy.New(llm.Endpoint{}, proxy.OpenAI, version(prompt))), prompt, nil)
		_, got := tr.chat("user: Hi")
		if r := tr.Close(); r.Fault == nil || strings.Contains(fmt.Sprint(got, r), "planted") {
			t.Errorf("the agent got %q, and the recording is %v", got, r)
		}
	}
}

func TestASilentService(t *testing.T) {
	const wait = 400 * time.Millisecond
	for name, c := range map[string]struct {
		tools   bool
		sends   string
		stalled bool
	}{
		"comments":       {true, ": processing\n\n", true},
		"pings":          {true, "event: ping\ndata: {\"type\": \"ping\"}\n\n", true},
		"a side request": {false, "", true},
		"endless words":  {true, sse(`{"choices":[{"delta":{"content":"and"}}]}`), false},
	} {
		t.Run(name, func(t *testing.T) {
			tr := open(newProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				time.Sleep(wait)
				fmt.Fprint(w, c.sends)
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			})), prompt, nil)
			resp, err := client.Post(tr.BaseURL(tr.address, proxy.OpenAI)+"/chat/completions", "", strings.NewReader(chatBody(c.tools, "user: Hi")))
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			must(io.ReadFull(resp.Body, make([]byte, len(c.sends))))
			if r := tr.Close(); r.Stalled >= wait != c.stalled {
				t.Errorf("stalled for %s", r.Stalled)
			}
		})
	}
}

func TestOnlyItsOwnTrialIsServed(t *testing.T) {
	elsewhere := &simmodel.Server{Behaviour: func(simmodel.Request) simmodel.Reply { return simmodel.Text("Hi") }}
	reached := 0
	p := newProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached++
		http.Redirect(w, r, serve(t, elsewhere)+"/v1/chat/completions", http.StatusTemporaryRedirect)
	}))
	a, b := open(p, prompt, nil), open(p, prompt, nil)
	defer b.Close()
	own := a.BaseURL(a.address, proxy.OpenAI)
	for _, url := range []string{"http://" + a.address + "/v1", b.BaseURL(a.address, proxy.OpenAI), own + "/../admin", own + "/%2e%2e/admin",
		a.BaseURL(a.address, proxy.Anthropic) + "/admin"} {
		if status, _ := post(url+"/chat/completions", "{}"); status != http.StatusNotFound || reached > 0 {
			t.Errorf("%s: status %d", url, status)
		}
	}
	if status, _ := a.chat("user: Hi"); status != http.StatusTemporaryRedirect || elsewhere.Calls() > 0 {
		t.Errorf("a redirect gave %d, and %d calls elsewhere", status, elsewhere.Calls())
	}
	resp, err := http.Post(b.BaseURL(b.address, proxy.OpenAI)+"/chat/completions", "", strings.NewReader("{}")) // this client follows redirects
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if elsewhere.Calls() > 0 {
		t.Error("a redirect led the agent round the proxy")
	}
	a.Close()
	if status, _ := a.chat("user: Hi"); status != 0 || reached != 2 {
		t.Errorf("after the trial: status %d, %d calls", status, reached)
	}
}

func TestEachEventIsPassedOnBeforeTheNext(t *testing.T) {
	arrived := make(chan bool)
	tr := open(newProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, sse(`{"choices":[{"delta":{"content":"One"}}]}`))
		_ = http.NewResponseController(w).Flush()
		select {
		case <-arrived:
			fmt.Fprint(w, sse(`{"choices":[{"delta":{"content":" two"},"finish_reason":"stop"}]}`))
		case <-time.After(10 * time.Second):
		}
	})), prompt, nil)
	resp, err := client.Post(tr.BaseURL(tr.address, proxy.OpenAI)+"/chat/completions", "", strings.NewReader(chatBody(true, "user: Count")))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	must(bufio.NewReader(resp.Body).ReadString('\n'))
	close(arrived)
	must(io.ReadAll(resp.Body))
	wantTurns(t, tr.Close(), "user: Count", "agent: One two")
}

func TestACompressedReplyIsRead(t *testing.T) {
	tr := open(newProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		defer z.Close()
		fmt.Fprint(z, says("Packed"))
	})), prompt, nil)
	if _, got := tr.chat("user: Hi"); got != says("Packed") {
		t.Errorf("the agent got %q", got)
	}
	wantTurns(t, tr.Close(), "user: Hi", "agent: Packed")
}

func TestTrialsAtOnceDoNotMix(t *testing.T) {
	const trials = 256
	var inFlight, done sync.WaitGroup
	inFlight.Add(trials)
	p := newProxy(t, &simmodel.Server{Behaviour: func(r simmodel.Request) simmodel.Reply {
		if r.Last().Role == llm.ToolRole {
			return simmodel.Text("saw " + r.Last().Content)
		}
		inFlight.Done()
		inFlight.Wait()
		return simmodel.Reply{Calls: []llm.Call{{ID: "same", Name: r.Last().Content, Args: "{}"}}}
	}})
	for i := range trials {
		done.Go(func() {
			tr, name := open(p, prompt, nil), fmt.Sprint("trial", i)
			tr.chat("user: " + name)
			tr.chat("user: "+name, "assistant: ", "tool same: "+name)
			wantTurns(t, tr.Close(), "user: "+name, "agent calls "+name+" {}", "tool result: "+name, "agent: saw "+name)
		})
	}
	done.Wait()
}

// BenchmarkOverhead alternates direct and proxied calls, so that load on the
// machine falls on both. The request has the size of a coding agent's.
func BenchmarkOverhead(b *testing.B) {
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, says("Done"))
	})
	tr := open(newProxy(b, service), prompt, nil)
	defer tr.Close()
	urls := [2]string{serve(b, service), tr.BaseURL(tr.address, proxy.OpenAI) + "/chat/completions"}
	body := chatBody(true, "system: "+prompt+strings.Repeat("Some further advice.\n", 2300), "user: Hi")
	var times [2][]time.Duration
	for b.Loop() {
		for i, url := range urls {
			began := time.Now()
			if status, _ := post(url, body); status != http.StatusOK {
				b.Fatalf("status %d", status)
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	median := func(d []time.Duration) time.Duration { return slices.Sorted(slices.Values(d))[len(d)/2] }
	added := median(times[1]) - median(times[0])
	b.ReportMetric(added.Seconds()*1000, "added-ms/call")
	if added >= time.Millisecond {
		b.Errorf("the proxy added %s", added)
	}
}
