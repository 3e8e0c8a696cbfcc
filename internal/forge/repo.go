package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// A Kind is a family of forges with one API.
type Kind string

// The kinds. Forgejo is a Gitea.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// A Repo is a repository on a forge.
type Repo struct {
	// Kind is empty when it was neither given nor can be told.
	Kind Kind
	// Site is the address of the forge's pages, with no slash at its end.
	Site string
	// Path is "owner/name", with any groups between them.
	Path string
	// Origin and Clone are set for a remote that reaches Site over HTTP: its
	// scheme and host, and its whole address less any credentials.
	Origin, Clone string
}

func (r Repo) String() string { return r.Site + "/" + r.Path }

// Locate finds the repository behind a git remote. What given has is kept, and
// the rest is told from the remote's address and from the variables that CI
// systems set. The Kind stays empty for an unknown host, or a folder.
func Locate(remote string, given Repo, getenv func(string) string) (Repo, error) {
	r := Repo{Kind: given.Kind, Site: strings.TrimRight(given.Site, "/"), Path: given.Path}
	u := parseRemote(remote)
	web := u.Scheme == "http" || u.Scheme == "https"
	if r.Site == "" && u.Host != "" {
		r.Site = siteOf(u, web, getenv)
	}
	site, err := url.Parse(r.Site)
	if err != nil {
		return r, errors.New("the forge's address is no URL")
	}
	if path := u.Path; r.Path == "" && u.Host != "" {
		if web {
			path = strings.TrimPrefix(path, site.Path+"/")
		}
		r.Path = strings.TrimSuffix(strings.Trim(path, "/"), ".git")
	}
	if web && origin(u) == origin(site) {
		r.Origin, r.Clone = origin(u), origin(u)+u.EscapedPath()
	}
	if r.Kind = cmp.Or(r.Kind, kindOf(site, getenv)); r.Kind == "" {
		return r, nil
	}
	if r.Site == "" || !regexp.MustCompile(`^\w[\w.-]*(/[\w.-]+)+$`).MatchString(r.Path) {
		return r, errors.New("the remote's address does not name a repository on a forge; set pr.url and pr.repo")
	}
	return r, nil
}

// parseRemote reads a URL or scp's user@host:path. A folder has no host.
func parseRemote(remote string) *url.URL {
	if m := regexp.MustCompile(`^(?:[^@/]+@)?([^:/\\]{2,}):/?([^/].*)$`).FindStringSubmatch(remote); m != nil {
		return &url.URL{Scheme: "ssh", Host: m[1], Path: "/" + m[2]}
	}
	if u, err := url.Parse(remote); err == nil {
		return u
	}
	return &url.URL{}
}

// siteOf prefers an address that a variable gives for the remote's host, since
// that also has the port and the path of the forge's pages.
func siteOf(remote *url.URL, web bool, getenv func(string) string) string {
	host := strings.ToLower(remote.Hostname())
	for _, v := range tokenVariables() {
		if home := v.home(getenv); home != nil && (web && origin(home) == origin(remote) || !web && strings.EqualFold(home.Hostname(), host)) {
			return origin(home) + strings.TrimRight(home.Path, "/")
		}
	}
	if web {
		return origin(remote)
	}
	return "https://" + cmp.Or(map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}[host], host)
}

func kindOf(site *url.URL, getenv func(string) string) Kind {
	host := strings.ToLower(site.Hostname())
	if kind := map[string]Kind{"github.com": GitHub, "gitlab.com": GitLab, "gitea.com": Gitea, "codeberg.org": Gitea}[host]; kind != "" {
		return kind
	}
	for _, v := range tokenVariables() {
		if home := v.home(getenv); home == nil || origin(home) != origin(site) {
			continue
		}
		// Gitea's and Forgejo's runners set GitHub's variables too.
		if v.kind == GitHub && getenv("GITEA_ACTIONS")+getenv("FORGEJO_ACTIONS") != "" {
			return Gitea
		}
		return v.kind
	}
	if strings.HasSuffix(host, ".ghe.com") {
		return GitHub
	}
	first, _, _ := strings.Cut(host, ".")
	return map[string]Kind{"github": GitHub, "gitlab": GitLab, "gitea": Gitea, "forgejo": Gitea}[first]
}

// A tokenVariable is a well-known variable, whose token belongs to one site.
type tokenVariable struct {
	name string
	kind Kind
	// The first of homes that is set names the site. Failing that it is public, if any.
	homes  []string
	public string
}

func tokenVariables() []tokenVariable {
	return []tokenVariable{
		{"GITEA_TOKEN", Gitea, []string{"GITEA_SERVER_URL"}, "gitea.com"},
		{"FORGEJO_TOKEN", Gitea, []string{"FORGEJO_SERVER_URL"}, "codeberg.org"},
		{"GITLAB_TOKEN", GitLab, []string{"GITLAB_HOST", "CI_SERVER_URL"}, "gitlab.com"},
		{"GH_ENTERPRISE_TOKEN", GitHub, []string{"GH_HOST"}, ""},
		{"GH_TOKEN", GitHub, []string{"GITHUB_SERVER_URL"}, "github.com"},
		{"GITHUB_TOKEN", GitHub, []string{"GITHUB_SERVER_URL"}, "github.com"},
	}
}

// declared is the site that the environment gives the variable, if it does.
func (v tokenVariable) declared(getenv func(string) string) (address string) {
	for _, name := range v.homes {
		address = cmp.Or(address, strings.TrimSpace(getenv(name)))
	}
	return address
}

func (v tokenVariable) home(getenv func(string) string) *url.URL {
	address := cmp.Or(v.declared(getenv), v.public)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u
	}
	return nil
}

// Token returns the token for the repository's site: from the variable that is
// named, or else from a well-known one whose own site this is. Naming a
// well-known variable lets it go to a private server of its kind, except that
// GitHub's tokens go to their own site only.
func (r Repo) Token(named string, getenv func(string) string) (string, error) {
	site, err := url.Parse(r.Site)
	if err != nil {
		return "", err
	}
	var names []string
	for _, v := range tokenVariables() {
		home := v.home(getenv)
		switch {
		case home != nil && origin(home) == origin(site):
			names = append(names, v.name)
		case strings.EqualFold(v.name, named) && (v.kind != r.Kind || v.declared(getenv) != "" || v.public == "github.com"):
			return "", fmt.Errorf("%s belongs to another forge, and is not sent to %s; put that one's token in a variable of its own, and name it in pr.token_env", named, r.Site)
		}
	}
	if named != "" {
		names = []string{named}
	}
	for _, name := range names {
		if token := strings.TrimSpace(getenv(name)); strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
			return "", fmt.Errorf("%s holds a space or a character that no token has", name)
		} else if token != "" {
			return token, nil
		}
	}
	if len(names) == 0 {
		return "", fmt.Errorf("there is no token for %s; put one in a variable and name it in pr.token_env, or set pr.forge: none to push only a branch", r.Site)
	}
	return "", fmt.Errorf("there is no token for %s; set %s, or set pr.forge: none to push only a branch", r.Site, strings.Join(names, " or "))
}
