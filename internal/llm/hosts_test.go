package llm

import "testing"

// TestHostedAddresses only parses: it calls none of these hosts.
func TestHostedAddresses(t *testing.T) {
	t.Setenv(OpenAI.URLEnv, "")
	for raw, want := range map[string]struct {
		base, api        string
		openAIKey, azure bool
	}{
		"":                                               {OpenAI.home, apiResponses, true, false},
		"https://API.openai.com:443":                     {OpenAI.home, apiResponses, true, false},
		"https://eu.api.openai.com/v1/":                  {"https://eu.api.openai.com/v1", apiResponses, true, false},
		"http://api.openai.com/v1":                       {"http://api.openai.com/v1", apiChat, false, false},
		"https://api.openai.com.invalid":                 {"https://api.openai.com.invalid", apiChat, false, false},
		"https://api.openai.com@other.invalid":           {"https://other.invalid", apiChat, false, false},
		"https://r.openai.azure.com/":                    {"https://r.openai.azure.com/openai/v1", apiChat, false, true},
		"https://r.openai.azure.com/openai/v1/responses": {"https://r.openai.azure.com/openai/v1", apiResponses, false, true},
	} {
		a, err := Endpoint{BaseURL: raw}.address(OpenAI)
		if err != nil || a.String() != want.base || a.api != want.api || a.owns(OpenAI) != want.openAIKey || a.isAzure() != want.azure {
			t.Errorf("%q: got %s, %s, key %v, Azure %v, %v", raw, a, a.api, a.owns(OpenAI), a.isAzure(), err)
		}
	}
}
