package nightly

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
)

func TestEachRunGetsWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := optimizer.Budget{Attempts: 20, Trials: 1000, Tokens: 9000, Dollars: 5, Time: time.Hour}
		p := budget{limit: limit, since: time.Now()}
		p.cost.Add(optimizer.Cost{Trials: 100, Attempts: 3, Usage: llm.Usage{Input: 1000, Dollars: 1}})
		time.Sleep(20 * time.Minute)
		want := optimizer.Budget{Attempts: 17, Trials: 450, Tokens: 4000, Dollars: 2, Time: 20 * time.Minute}
		if got, short := p.share(0.5); got != want || short != "" {
			t.Errorf("got %+v, short of %q; want %+v", got, short, want)
		}
		// Nothing left must never become 0, which means no limit.
		for name, more := range map[string]optimizer.Cost{
			"trials": {Trials: 900}, "tokens": {Usage: llm.Usage{Input: 7900}}, "dollars": {Usage: llm.Usage{Dollars: 3.95}},
		} {
			q := p
			q.cost.Add(more)
			if _, short := q.share(1); short != name {
				t.Errorf("short of %q, want %s", short, name)
			}
		}
		time.Sleep(40 * time.Minute)
		if _, short := p.share(1); short != "time" {
			t.Errorf("short of %q, want time", short)
		}
	})
}

func TestTheWebhookMentionsNobody(t *testing.T) {
	var got struct{ Text string }
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _ = json.NewDecoder(r.Body).Decode(&got) }))
	defer hook.Close()
	const words, link = "<!channel> <@U123> @everyone\n[see](https://example.com)", "https://forge.example/pulls/1"
	err := Announce(t.Context(), hook.URL, review.NightReport{
		Summary: "1 red", Problems: []string{words}, Request: &review.NightRequest{Summary: "Opened " + link, URL: link},
		Evals: []review.NightEval{{Standing: review.Standing{ID: words, Condition: review.Red}, Action: words}},
	})
	if err != nil || !strings.HasPrefix(got.Text, "promptopt night: 1 red\nOpened "+link+"\n") || strings.Count(got.Text, "channel") != 3 {
		t.Fatalf("got %q, %v", got.Text, err)
	}
	for _, live := range []string{"<", "@e", "@U", "](", "https://example", "\n["} {
		if strings.Contains(got.Text, live) {
			t.Errorf("%q is in %q", live, got.Text)
		}
	}
}

func TestTheWebhooksErrorsKeepItsSecret(t *testing.T) {
	moved := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	defer moved.Close()
	cut := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer cut.Close()
	for base, want := range map[string]string{moved.URL: "307", cut.URL: "EOF", "": "no address", "://": "no address"} {
		err := Announce(t.Context(), base+"/s3cret", review.NightReport{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %s", base, err, want)
		}
	}
}
