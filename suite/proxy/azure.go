package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
)

// A call to Azure goes where it would have gone without the proxy, with the
// credentials that its client gave it. Those may be a token that only the client
// can get, so the proxy neither adds a key nor takes one away.

const azureEndpoint = "AZURE_OPENAI_ENDPOINT"

// inDotenv stands for the value of a variable that a process may load by itself.
// The value is not read: which file is loaded is a guess, and a wrong one would
// send a key to another endpoint.
const inDotenv = "set in a .env file"

// DotenvVariables returns a stand-in, as NAME=value, for each Azure endpoint
// that the text of a .env file sets. With those in the environment that it is
// shown, Intercept keeps the calls from going round the session.
func DotenvVariables(text string) []string {
	var env []string
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
		if slices.Contains(azureVariables, name) && strings.Trim(value, " \t\r\n\"'") != "" {
			env = append(env, name+"="+inDotenv)
		}
	}
	return env
}

// azureURL puts the session in place of the host in a variable's URL. The rest
// stays, since clients build their paths by what they find there.
func (s *Session) azureURL(address, variable string) string {
	u := s.azureValue(variable)
	u.Scheme, u.Host = "http", address
	u.Path = "/" + s.secret + "/" + variable + u.Path
	return u.String()
}

// azureValue is empty for what is no URL, which azureUpstream reports.
func (s *Session) azureValue(variable string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(s.getenv(variable)))
	if err != nil || u.Host == "" {
		return &url.URL{}
	}
	return u
}

// routeAzure returns the route of a call to Azure, whose path after the secret is rest.
func (s *Session) routeAzure(r *http.Request, rest string) (route, bool) {
	variable, path, _ := strings.Cut(rest, "/")
	if slices.Contains(azureVariables, variable) && s.getenv(variable) != "" {
		return route{s.azureUpstream(variable, r), OpenAI, "/" + path}, true
	}
	// Node's AzureOpenAI prefers OPENAI_BASE_URL, which the session has set.
	path, asOpenAI := strings.CutPrefix(rest, makers[OpenAI].route+makers[OpenAI].version)
	if asOpenAI && r.URL.Query().Has("api-version") && s.getenv(azureEndpoint) != "" && s.getenv(llm.OpenAI.URLEnv) == "" {
		root := strings.TrimRight(s.azureValue(azureEndpoint).Path, "/")
		return route{s.azureUpstream(azureEndpoint, r), OpenAI, root + "/openai" + path}, true
	}
	return route{}, false
}

func (s *Session) azureUpstream(variable string, r *http.Request) *upstream {
	value := s.getenv(variable)
	if value == inDotenv {
		return &upstream{unusable: fmt.Errorf("`proxy` does not read %s from a .env file; export it, or set it under the suite's `env`", variable)}
	}
	service, err := llm.AzureRelay(variable, value, r.Header)
	return &upstream{service, err}
}
