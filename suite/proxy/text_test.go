package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/suite/proxy"
)

func TestPhrase(t *testing.T) {
	for prompt, want := range map[string]string{
		"Be kind.\nAlways run the tests, then \"report\".":         "Always run the tests, then",
		"あなたは{shop}の担当者です。丁寧に答えてください。":                             "の担当者です。丁寧に答えてください。",
		"Ты внимательный инженер.":                                 "Ты внимательный инженер.",
		"<!-- a long note for the maintainers -->Answer in French": "Answer in French",
		"{# a long note for the maintainers #}Answer in French":    "Answer in French",
		"<% if user.is a paying customer %>Answer in French":       "Answer in French",
		`{"system": "Hi.\nAnswer in plain French.\u00a0"}`:         "Answer in plain French.",
		"Be brief.": "",
	} {
		if got := proxy.Phrase(prompt); got != want {
			t.Errorf("%q: got %q, want %q", prompt, got, want)
		}
	}
}

func TestCaptureKeepsTheTextOfEachRequest(t *testing.T) {
	clearEnv(t)
	s := proxy.Capture()
	base := s.BaseURL(must(s.Listen()), proxy.OpenAI)
	for path, body := range map[string]string{
		"/chat/completions": `{"messages":[{"content":"\u3053\u3093\u306b\u3061\u306f"},{"content":"Say \"yes\"\nand stop."}]}`,
		"/unknown":          "Plain  text",
	} {
		if status, _ := post(base+path, body); status != http.StatusBadRequest {
			t.Errorf("%s: status %d", path, status)
		}
	}
	sent := s.Close().Captured
	for piece, want := range map[string]bool{"こんにちは": true, `Say "yes"  and stop.`: true, "Plain\ntext": true, "messages": false, " ": false} {
		if sent.Holds(piece) != want {
			t.Errorf("%q holds %q: %t", sent, piece, !want)
		}
	}
}

func TestCaptureSetsTheAddressesThatForwardingDoes(t *testing.T) {
	clearEnv(t)
	for _, own := range []map[string]string{nil, {"AZURE_OPENAI_ENDPOINT": serve(t, echo)}} {
		names := func(s *proxy.Session) (names []string) {
			defer s.Close()
			for name := range intercept(s, own) {
				names = append(names, name)
			}
			return slices.Sorted(slices.Values(names))
		}
		forwarding := slices.DeleteFunc(names(newProxy(t, echo).Session(version(prompt), nil)), func(name string) bool { return strings.HasSuffix(name, "_KEY") })
		capturing := names(proxy.Capture())
		if !slices.Equal(capturing, forwarding) || slices.Contains(capturing, "AZURE_OPENAI_ENDPOINT") != (own != nil) {
			t.Errorf("capturing sets %v, and forwarding %v", capturing, forwarding)
		}
	}
}
