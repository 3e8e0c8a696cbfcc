package llm_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
)

const planted = "sk-planted/0123456789"

func TestAKeyGoesOnlyToItsOwnEndpoint(t *testing.T) {
	own, other := newService(t, ok(chatOK)), newService(t, ok(chatOK))
	t.Setenv("OPENAI_API_KEY", planted+"\r\n")
	t.Setenv("OPENAI_BASE_URL", own.url+"/v1/")
	t.Setenv("OTHER_KEY", "other-key")
	for _, c := range []struct {
		e    llm.Endpoint
		s    *service
		want string
	}{
		{llm.Endpoint{}, own, "Bearer " + planted},
		{llm.Endpoint{BaseURL: own.url + "/v1/chat/completions"}, own, "Bearer " + planted},
		{llm.Endpoint{BaseURL: own.url + "/elsewhere/v1"}, own, ""},
		{llm.Endpoint{APIKeyEnv: "OTHER_KEY"}, own, "Bearer other-key"},
		{llm.Endpoint{BaseURL: other.url + "/v1"}, other, ""},
		{llm.Endpoint{BaseURL: other.url + "/v1", APIKeyEnv: "OTHER_KEY"}, other, "Bearer other-key"},
		{llm.Endpoint{BaseURL: strings.Replace(other.url, "//", "//me:pw@", 1) + "/v1"}, other, "Basic bWU6cHc="},
	} {
		complete(t, client(t, c.e), hello())
		if got := c.s.last(); got.header.Get("Authorization") != c.want || !strings.HasSuffix(got.uri, "/v1/chat/completions") {
			t.Errorf("%+v: sent %q to %s", c.e, got.header.Get("Authorization"), got.uri)
		}
	}
}

func TestAzureDeployment(t *testing.T) {
	s := newService(t, ok(chatOK))
	for key, header := range map[string]string{planted: "Api-Key", "eyJ.entra.token": "Authorization"} {
		t.Setenv("AZURE_KEY", key)
		complete(t, client(t, llm.Endpoint{BaseURL: s.url + "/openai/deployments/d?api-version=2024-10-21", APIKeyEnv: "AZURE_KEY"}), hello())
		got := s.last()
		expect(t, got.header.Get(header), key)
		if got.uri != "/openai/deployments/d/chat/completions?api-version=2024-10-21" || got.header.Get("Api-Key") != "" && got.header.Get("Authorization") != "" {
			t.Errorf("got %s with %v", got.uri, got.header)
		}
	}
}

func TestRedirects(t *testing.T) {
	t.Setenv("MY_KEY", planted)
	other := newService(t, ok(chatOK))
	for _, status := range []int{301, 302, 307, 308} {
		s := newService(t, canned{status, "", "Location", other.url + "/v2/chat/completions?sig=signed"})
		err := client(t, llm.Endpoint{BaseURL: s.url, APIKeyEnv: "MY_KEY"}).Probe(t.Context())
		expectError(t, err, llm.ErrFatal.Error(), "set base_url to "+other.url+"/v2", "!/chat", "!signed")
	}
	if len(other.requests()) != 0 {
		t.Error("a redirect to another port was followed")
	}
	s := newService(t, canned{308, "", "Location", "/v2/chat/completions"}, ok(chatOK))
	complete(t, client(t, llm.Endpoint{BaseURL: s.url, APIKeyEnv: "MY_KEY"}), hello())
	expect(t, s.last().uri+s.last().body+s.last().header.Get("Authorization"), "/v2/", `"model":"m"`, planted)
}

func TestErrorsHoldNoCredential(t *testing.T) {
	t.Setenv("MY_KEY", planted)
	for _, body := range []string{
		`{"error":{"message":"Bad key ` + planted + `, url-password, query-secret"}}`,
		`{"echo":"sk-planted\/0123456789"}`,
		strings.Repeat("x", 475) + planted, // across the point where a message is cut
	} {
		s := newService(t, canned{status: 401, body: body})
		url := strings.Replace(s.url, "//", "//me:url-password@", 1) + "?key=query-secret"
		err := client(t, llm.Endpoint{BaseURL: url, APIKeyEnv: "MY_KEY"}).Probe(t.Context())
		expectError(t, err, "check that MY_KEY", "!planted", "!url-password", "!query-secret")
	}
}

func TestNewRefusesBadEndpoints(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "")
	t.Setenv("OPENAI_BASE_URL", "")
	t.Setenv("TWO_LINES", "planted\nmore")
	const local = "http://127.0.0.1/v1"
	for want, e := range map[string]llm.Endpoint{
		"model is not set":          {},
		"OPENAI_API_KEY is not set": {Model: "m"},
		"UNSET_KEY, which is not":   {Model: "m", BaseURL: local, APIKeyEnv: "UNSET_KEY"},
		"not the key itself":        {Model: "m", BaseURL: local, APIKeyEnv: planted},
		"line break":                {Model: "m", BaseURL: local, APIKeyEnv: "TWO_LINES"},
		"not an http or https URL":  {Model: "m", BaseURL: "localhost:8080"},
		"write it like":             {Model: "m", BaseURL: "http://me:planted%zz@localhost"},
		"api-version":               {Model: "m", BaseURL: "http://127.0.0.1/openai/deployments/d"},
		`api is "soap"`:             {Model: "m", BaseURL: local, API: "soap"},
		"must be a mapping":         {Model: "m", BaseURL: local, ExtraBody: json.RawMessage(`[1]`)},
		`cannot set "stream"`:       {Model: "m", BaseURL: local, ExtraBody: json.RawMessage(`{"stream":true}`)},
	} {
		_, err := llm.New(e)
		expectError(t, err, want, "!planted")
	}
}

func TestIdentity(t *testing.T) {
	identity := func(change func(*llm.Endpoint)) string {
		e := llm.Endpoint{Model: "m", BaseURL: "http://127.0.0.1:1/v1", ExtraBody: json.RawMessage(`{"a":1,"b":2}`)}
		change(&e)
		return e.Identity()
	}
	base := identity(func(e *llm.Endpoint) {
		e.BaseURL, e.API, e.ExtraBody = "http://me:pw@localhost:2/v1/?key=k", "chat", json.RawMessage(`{"b": 2, "a": 1}`)
		e.APIKeyEnv, e.Timeout, e.Retries, e.Price = "K", time.Second, new(1), &llm.Price{}
	})
	if plain := identity(func(*llm.Endpoint) {}); plain != base {
		t.Errorf("settings that leave the model alone changed %s to %s", plain, base)
	}
	seen := map[string]bool{base: true}
	for i, change := range []func(*llm.Endpoint){
		func(e *llm.Endpoint) { e.Model = "n" },
		func(e *llm.Endpoint) { e.API = "responses" },
		func(e *llm.Endpoint) { e.BaseURL = "http://127.0.0.1:1/v2" },
		func(e *llm.Endpoint) { e.BaseURL = "http://gpu.invalid:1/v1" },
		func(e *llm.Endpoint) { e.BaseURL = "http://gpu.invalid:2/v1" },
		func(e *llm.Endpoint) { e.Temperature = new(0.0) },
		func(e *llm.Endpoint) { e.TopP = new(0.0) },
		func(e *llm.Endpoint) { e.MaxTokens = 1 },
		func(e *llm.Endpoint) { e.ReasoningEffort = "low" },
		func(e *llm.Endpoint) { e.ExtraBody = nil },
	} {
		if seen[identity(change)] {
			t.Errorf("change %d gives an identity seen before", i)
		}
		seen[identity(change)] = true
	}
}
