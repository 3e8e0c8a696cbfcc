package proxy

import (
	"fmt"
	"os"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
)

// A Maker is a company whose client libraries share their conventions.
type Maker int

// The makers whose clients the proxy serves.
const (
	OpenAI Maker = iota
	Anthropic
	Google
	// AnyMaker stands for an agent whose client is not known.
	AnyMaker
)

// makers and azureVariables list every variable that a session sets, whether it
// forwards calls or captures them.
var makers = [...]struct {
	*llm.Maker
	// aliases are other libraries' names for URLEnv.
	aliases []string
	// route starts the path at the proxy, and version is what clients expect a base URL to end in.
	route, version string
}{
	OpenAI:    {&llm.OpenAI, []string{"OPENAI_API_BASE", "OPENAI_API_BASE_URL"}, "openai", "/v1"},
	Anthropic: {&llm.Anthropic, nil, "anthropic", ""},
	Google:    {&llm.Google, nil, "google", ""},
}

// azureVariables are the openai packages' name for an Azure endpoint, LiteLLM's,
// and promptfoo's. A session sets only those that the process has, since many
// programs choose Azure when they find one.
var azureVariables = []string{azureEndpoint, "AZURE_API_BASE", "AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL"}

// BaseURL is what a maker's clients take as their base URL, if the session is served at address.
func (s *Session) BaseURL(address string, maker Maker) string {
	return "http://" + address + "/" + s.secret + "/" + makers[maker].route + makers[maker].version
}

// Env returns the variables that send a process's model calls to the session,
// if that is served at address.
func (s *Session) Env(address string) []string {
	var env []string
	usesAzure := false
	for _, name := range azureVariables {
		if s.getenv(name) != "" {
			usesAzure = true
			env = append(env, name+"="+s.azureURL(address, name))
		}
	}
	// Some of Azure's clients refuse to start beside an alias, or beside OpenAI's key.
	for i, m := range makers {
		url := s.BaseURL(address, Maker(i))
		env = append(env, m.URLEnv+"="+url)
		for _, alias := range m.aliases {
			if !usesAzure || s.getenv(alias) != "" {
				env = append(env, alias+"="+url)
			}
		}
		if s.forwards() && (!usesAzure || s.proxy.upstreams[i].unusable == nil) {
			env = append(env, m.KeyEnv+"="+DummyKey)
		}
	}
	return env
}

// Intercept starts the session for a process that has an environment of its
// own, which getenv reads. It returns the variables to add to that.
func (s *Session) Intercept(getenv func(name string) string) ([]string, error) {
	s.getenv = getenv
	if name := s.overridden(); name != "" {
		return nil, fmt.Errorf("`proxy` takes the place of %s; move that address from `env` to agent.base_url", name)
	}
	address, err := s.Listen()
	if err != nil {
		return nil, err
	}
	direct := strings.TrimPrefix(getenv("NO_PROXY")+",127.0.0.1", ",")
	return append(s.Env(address), "NO_PROXY="+direct, "no_proxy="+direct), nil
}

// overridden returns a variable to which the process gives another address than
// the one that the proxy forwards by, or "".
func (s *Session) overridden() string {
	for _, m := range makers {
		if s.forwards() && s.getenv(m.URLEnv) != os.Getenv(m.URLEnv) {
			return m.URLEnv
		}
	}
	return ""
}

// upstream returns where a maker's clients are sent. If only an alias has their
// address, that is nowhere: the key that belongs there would go to the maker.
func (s *Session) upstream(client Maker) *upstream {
	m := makers[client]
	for _, alias := range m.aliases {
		if s.getenv(alias) != "" && s.getenv(m.URLEnv) == "" && s.proxy.endpoint.BaseURL == "" {
			return &upstream{unusable: fmt.Errorf("`proxy` does not forward to %s; export that address as %s too, or set agent.base_url", alias, m.URLEnv)}
		}
	}
	return &s.proxy.upstreams[client]
}
