package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"unicode"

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

var makers = [...]struct {
	// route starts the path at the proxy, and version is what clients expect a base URL to end in.
	route, version string
	home           string
	urlEnv, keyEnv string
	keyHeader      string
}{
	OpenAI:    {"openai", "/v1", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", "Authorization"},
	Anthropic: {"anthropic", "", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "X-Api-Key"},
	Google:    {"google", "", "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "X-Goog-Api-Key"},
}

// An upstream is a service that calls go to.
type upstream struct {
	base *url.URL
	// root is base's path without a version at its end.
	root        string
	keyEnv, key string
	// unusable, if set, says why no call can be made.
	unusable error
}

// newUpstreams returns where each maker's clients are sent. That is one place
// for all, unless nothing says which: then each goes where it would have gone
// without the proxy or, lacking a key for that, to OPENAI_BASE_URL if it is set.
func newUpstreams(e llm.Endpoint, client Maker) (all [len(makers)]upstream, err error) {
	each := client == AnyMaker && e.BaseURL == "" && e.APIKeyEnv == ""
	if client == AnyMaker {
		client = OpenAI
	}
	usual, err := newUpstream(e, client)
	for i := range all {
		all[i] = usual
		if each {
			own, ownErr := newUpstream(e, Maker(i))
			if own.unusable = ownErr; ownErr == nil {
				err = nil
			}
			if ownErr == nil || os.Getenv(makers[OpenAI].urlEnv) == "" || usual.base == nil {
				all[i] = own
			}
		}
	}
	return all, err
}

func newUpstream(e llm.Endpoint, fallback Maker) (upstream, error) {
	m := makers[fallback]
	base, ok := parseBase(cmp.Or(e.BaseURL, os.Getenv(m.urlEnv), m.home))
	if !ok {
		return upstream{}, fmt.Errorf("agent.base_url, or else %s, must be an http or https URL such as http://127.0.0.1:8080/v1", m.urlEnv)
	}
	u := upstream{base: base, root: regexp.MustCompile(`/v1(beta|alpha)?$`).ReplaceAllString(base.Path, "")}
	owner, hosted := keyOwner(base, fallback)
	u.keyEnv = cmp.Or(e.APIKeyEnv, owner)
	u.key = strings.TrimSpace(os.Getenv(u.keyEnv))
	switch {
	case strings.ContainsFunc(u.key, unicode.IsControl):
		return u, errors.New("the agent's key holds a line break or another control character; set its variable to the key alone")
	case u.key == "" && e.APIKeyEnv != "":
		return u, fmt.Errorf("agent.api_key_env names a variable that is not set; export it with the key for %s", u)
	case u.key == "" && hosted:
		return u, fmt.Errorf("%s is not set; export it, or set agent.base_url to another service", u.keyEnv)
	}
	return u, nil
}

func parseBase(raw string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/responses")
	if u.Path == "" && u.Host == "api.openai.com" {
		u.Path = "/v1"
	}
	return u, true
}

// keyOwner names the maker's variable that is meant for base: a key goes only
// to its maker's own host, or to the URL in the variable beside it.
func keyOwner(base *url.URL, first Maker) (keyEnv string, hosted bool) {
	for _, maker := range []Maker{first, OpenAI, Anthropic, Google} {
		m := makers[maker]
		if home, _ := parseBase(m.home); base.Scheme == home.Scheme && strings.HasSuffix("."+base.Host, "."+home.Host) {
			return m.keyEnv, true
		}
		if named, ok := parseBase(os.Getenv(m.urlEnv)); ok && named.Scheme == base.Scheme && named.Host == base.Host && named.Path == base.Path {
			return m.keyEnv, false
		}
	}
	return "", false
}

// String leaves out the parts of the URL that may be secret.
func (u upstream) String() string { return u.base.Scheme + "://" + u.base.Host + u.base.Path }

// direct aims a request at the service. path is what the client put after its base URL.
func (u upstream) direct(out *http.Request, maker Maker, path string) {
	query := out.URL.Query()
	query.Del("key") // where some of Google's clients put it
	maps.Copy(query, u.base.Query())
	prefix := u.root
	if maker == OpenAI {
		prefix = u.base.Path
	}
	out.URL, out.Host = &url.URL{Scheme: u.base.Scheme, Host: u.base.Host, Path: prefix + path, RawQuery: query.Encode()}, ""
	// Without Accept-Encoding, the transport asks for gzip and undoes it, so that replies can be read.
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Accept-Encoding"} {
		out.Header.Del(name)
	}
	u.authorize(out, maker)
}

func (u upstream) authorize(out *http.Request, maker Maker) {
	isAzure := u.base.Query().Has("api-version") || strings.HasSuffix(u.base.Hostname(), ".azure.com")
	switch {
	case u.key == "" && u.base.User != nil:
		password, _ := u.base.User.Password()
		out.SetBasicAuth(u.base.User.Username(), password)
	case u.key == "":
	case maker != OpenAI:
		out.Header.Set(makers[maker].keyHeader, u.key)
	case isAzure && !strings.HasPrefix(u.key, "eyJ"): // an Entra token is a bearer there too
		out.Header.Set("Api-Key", u.key)
	default:
		out.Header.Set("Authorization", "Bearer "+u.key)
	}
}

func (u upstream) hideKey(text string) string {
	const shortest = 8 // a stand-in such as "x" would match everywhere
	if len(u.key) < shortest {
		return text
	}
	return strings.ReplaceAll(text, u.key, "[redacted "+u.keyEnv+"]")
}
