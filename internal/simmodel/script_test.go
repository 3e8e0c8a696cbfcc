package simmodel

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func parse(t *testing.T, script string) *Server {
	t.Helper()
	s, err := Parse([]byte(script))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func post(s *Server, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

func TestRulesAnswerAlikeOnBothProtocols(t *testing.T) {
	s := parse(t, `
rules:
  - when: {model: other}
    text: by-model
  - when: {system: {contains: tests, lacks: [never]}, last_role: user, tool: run}
    calls: [{name: run, args: {command: by-system}}]
  - when: {any: pager, last: {lacks: quiet}}
    text: by-any
`)
	for _, c := range []struct{ model, system, user, want string }{
		{"other", "tests", "", "by-model"},
		{"m", "run tests", "", `{\"command\":\"by-system\"}`},
		{"m", "never run tests", "pager", "by-any"},
		{"m", "pager", "quiet", "no rule"},
	} {
		for path, format := range map[string]string{
			"/v1/chat/completions": `{"model":%q,"messages":[{"role":"system","content":%q},{"role":"user","content":[{"text":%q}]}],"tools":[{"function":{"name":"run"}}]}`,
			"/v1/responses":        `{"model":%q,"instructions":%q,"input":%q,"tools":[{"name":"run"}]}`,
		} {
			if got := post(s, path, fmt.Sprintf(format, c.model, c.system, c.user)).Body.String(); !strings.Contains(got, c.want) {
				t.Errorf("%s %+v: got %s", path, c, got)
			}
		}
	}
}

func TestSequenceThenOutage(t *testing.T) {
	s := parse(t, `{outage_after: 4, rules: [{sequence: [{text: a, cut: true}, {fault: {status: 429, message: slow}}, {text: last, delay: 1ms}]}]}`)
	for i, want := range []string{`"length"`, "slow", "last", "last", "outage"} {
		if got := post(s, "/chat/completions", "{}").Body.String(); !strings.Contains(got, want) {
			t.Errorf("call %d: got %s, want %s", i+1, got, want)
		}
	}
	if s.Calls() != 5 {
		t.Errorf("counted %d calls, want 5", s.Calls())
	}
}

func TestChancesAreSeededAndIndependent(t *testing.T) {
	const n = 4000
	hits := func(seed int) (hits int) {
		s := parse(t, fmt.Sprintf(`{seed: %d, fault_rate: 0.2, rules: [{chance: 0.5, text: a}, {chance: 0.5, text: hit}, {text: b}]}`, seed))
		for range n {
			hits += strings.Count(post(s, "/chat/completions", "{}").Body.String(), `"hit"`)
		}
		return hits
	}
	first, again, other := hits(1), hits(1), hits(2)
	if first != again || first == other || math.Abs(float64(first)/n-0.8*0.25) > 0.025 {
		t.Errorf("hits in %d calls: %d, again %d, with another seed %d; want about a fifth", n, first, again, other)
	}
}

func TestMistypedScriptsAreRefused(t *testing.T) {
	for _, script := range []string{`rules: [{txt: a}]`, `rules: [{when: {any: {has: a}}}]`, `seed: 1`} {
		if _, err := Parse([]byte(script)); err == nil {
			t.Errorf("%s was accepted", script)
		}
	}
}
