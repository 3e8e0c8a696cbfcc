package proxy_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite/proxy"
)

// intercept returns the variables that a session adds to a process's own.
func intercept(s *proxy.Session, own map[string]string) map[string]string {
	added := map[string]string{}
	for _, entry := range must(s.Intercept(func(name string) string { return own[name] })) {
		name, value, _ := strings.Cut(entry, "=")
		added[name] = value
	}
	return added
}

func postWith(t *testing.T, url, header, value string) string {
	t.Helper()
	req := must(http.NewRequest(http.MethodPost, url, strings.NewReader(chatBody(true, "user: Hi"))))
	req.Header.Set(header, value)
	resp, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return string(must(io.ReadAll(resp.Body)))
}

func named(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s %s %s|%s", name, r.RequestURI, r.Header.Get("Api-Key"), r.Header.Get("Authorization"))
	})
}

func TestACallToAzureKeepsItsAddressAndCredentials(t *testing.T) {
	clearEnv(t)
	const call = "/deployments/d/chat/completions?api-version=1"
	s := newProxy(t, named("agent")).Session(version(prompt), nil)
	defer s.Close()
	env := intercept(s, map[string]string{"AZURE_OPENAI_ENDPOINT": serve(t, named("east")) + "/gateway/", "AZURE_API_BASE": serve(t, named("west"))})
	for _, c := range []struct{ url, header, value, want string }{
		{env["AZURE_OPENAI_ENDPOINT"] + "openai" + call, "Api-Key", "own", "east /gateway/openai" + call + " own|"},
		{env["AZURE_OPENAI_ENDPOINT"] + "openai/v1/responses", "Authorization", "Bearer entra", "east /gateway/openai/v1/responses |Bearer entra"},
		{env["AZURE_API_BASE"] + "/openai" + call, "Api-Key", "other", "west /openai" + call + " other|"},
		{env["OPENAI_BASE_URL"] + call, "Api-Key", "node", "east /gateway/openai" + call + " node|"},
		{env["OPENAI_BASE_URL"] + "/models", "Api-Key", "own", "agent /v1/models |Bearer " + strings.Repeat("*", len(key))},
	} {
		if got := postWith(t, c.url, c.header, c.value); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAzuresErrorsKeepItsKeyOut(t *testing.T) {
	clearEnv(t)
	s := newProxy(t, echo).Session(version(prompt), nil)
	env := intercept(s, map[string]string{"AZURE_OPENAI_ENDPOINT": serve(t, canned(`401 {"error":{"message":"bad key planted-key"}}`))})
	reply := postWith(t, env["AZURE_OPENAI_ENDPOINT"]+"/openai/v1/chat/completions", "Api-Key", "planted-key")
	fault := s.Close().Fault
	if seen := fmt.Sprint(reply, fault); !errors.Is(fault, llm.ErrFatal) || strings.Contains(seen, "planted") || !strings.Contains(seen, "check that AZURE_OPENAI_API_KEY") {
		t.Error(seen)
	}
}

func TestAnAddressThatCannotBeFollowedIsRefused(t *testing.T) {
	clearEnv(t)
	t.Setenv("AZURE_OPENAI_API_KEY", "own") // and no other key
	for entry, want := range map[string]string{
		"AZURE_OPENAI_ENDPOINT=your-endpoint": "AZURE_OPENAI_ENDPOINT is not an http or https URL",
		"OPENAI_API_BASE=" + serve(t, echo):   "does not forward to OPENAI_API_BASE",
		strings.Join(proxy.DotenvVariables("# AZURE_API_BASE=a\nAZURE_API_BASE=''\nexport AZURE_OPENAI_ENDPOINT = b\r\n"), " "): "does not read AZURE_OPENAI_ENDPOINT from a .env file",
	} {
		name, value, _ := strings.Cut(entry, "=")
		s := must(proxy.New(llm.Endpoint{}, proxy.AnyMaker, version(prompt))).Session(version(prompt), nil)
		postWith(t, intercept(s, map[string]string{name: value})[name]+"/chat/completions", "Api-Key", "own")
		if r := s.Close(); !errors.Is(r.Fault, llm.ErrFatal) || !strings.Contains(r.Fault.Error(), want) || r.Usage.Calls > 0 {
			t.Errorf("%s: %+v", entry, r)
		}
	}
}
