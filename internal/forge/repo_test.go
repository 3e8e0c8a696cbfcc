package forge

import (
	"fmt"
	"strings"
	"testing"
)

func environment(pairs string) func(string) string {
	return func(name string) string {
		for pair := range strings.FieldsSeq(pairs) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestLocate(t *testing.T) {
	for _, c := range []struct {
		remote    string
		given     Repo
		env, want string
	}{
		{remote: "git@github.com:o/r.git", want: "github https://github.com o/r "},
		{remote: "ssh://git@ssh.github.com:443/o/r", want: "github https://github.com o/r "},
		{remote: "https://ci:secret@GitLab.com:443/g/sub/r.git", want: "gitlab https://gitlab.com g/sub/r https://gitlab.com/g/sub/r.git"},
		{remote: "https://codeberg.org/o/r/", want: "gitea https://codeberg.org o/r https://codeberg.org/o/r/"},
		{remote: "git@github.example.com:o/r", want: "github https://github.example.com o/r "},
		{remote: "git@git.example.com:o/r", want: " https://git.example.com o/r "},
		{remote: "ssh://git@git.example.com:2222/o/r", env: "CI_SERVER_URL=https://git.example.com:8443/lab", want: "gitlab https://git.example.com:8443/lab o/r "},
		{remote: "https://git.example.com/o/r", env: "GITHUB_SERVER_URL=https://git.example.com GITEA_ACTIONS=true", want: "gitea https://git.example.com o/r https://git.example.com/o/r"},
		{remote: "https://example.com/git/o/r", given: Repo{Kind: Gitea, Site: "https://example.com/git/"}, want: "gitea https://example.com/git o/r https://example.com/git/o/r"},
		{remote: "https://mirror.example.com/o/r", given: Repo{Site: "https://github.com"}, want: "github https://github.com o/r "},
		{remote: "/srv/r.git", want: "   "},
		{remote: `C:\srv\r.git`, want: "   "},
	} {
		r, err := Locate(c.remote, c.given, environment(c.env))
		if got := fmt.Sprintf("%s %s %s %s", r.Kind, r.Site, r.Path, r.Clone); err != nil || got != c.want {
			t.Errorf("%s gives %q, %v; want %q", c.remote, got, err, c.want)
		}
	}
	_, err := Locate("/srv/r.git", Repo{Kind: GitHub}, environment(""))
	wantError(t, err, "set pr.url and pr.repo")
}

func TestGitHubsAPIRoots(t *testing.T) {
	for site, want := range map[string]string{
		"https://github.com": "https://api.github.com", "https://co.ghe.com": "https://api.co.ghe.com", "https://git.example.com": "https://git.example.com/api/v3",
	} {
		if got := newGitHub(Repo{Site: site, Path: "o/r"}, "").root; got != want+"/repos/o/r" {
			t.Errorf("%s has its API at %s", site, got)
		}
	}
}

func TestATokenGoesOnlyToItsOwnSite(t *testing.T) {
	const all, private = "GITHUB_TOKEN=hub GITLAB_TOKEN=lab GITEA_TOKEN=tea GH_ENTERPRISE_TOKEN=ent MINE=mine ", "https://git.example.com"
	for _, c := range []struct {
		kind                   Kind
		site, named, env, want string
	}{
		{GitHub, "https://github.com", "", "", "hub"},
		{GitLab, "https://gitlab.com", "", "", "lab"},
		{GitHub, "http://github.com", "", "", ""},
		{GitHub, "https://github.com.example.com", "", "", ""},
		{GitHub, private, "", "", ""},
		{GitHub, private, "GITHUB_TOKEN", "", ""},
		{Gitea, private, "GITHUB_TOKEN", "", ""},
		{GitHub, private, "", "GITHUB_SERVER_URL=" + private, "hub"},
		{GitHub, "https://github.com", "", "GITHUB_SERVER_URL=" + private, ""},
		{GitHub, private, "", "GH_HOST=git.example.com", "ent"},
		{GitLab, private, "", "", ""},
		{GitLab, private, "GITLAB_TOKEN", "", "lab"},
		{GitLab, private, "GITLAB_TOKEN", "CI_SERVER_URL=https://gitlab.com", ""},
		{GitLab, private, "GITEA_TOKEN", "", ""},
		{Gitea, "https://codeberg.org", "", "", ""},
		{Gitea, private, "", "GITEA_SERVER_URL=" + private + "/", "tea"},
		{Gitea, private, "MINE", "", "mine"},
		{GitHub, "https://github.com", "UNSET", "", ""},
	} {
		got, err := Repo{Kind: c.kind, Site: c.site}.Token(c.named, environment(all+c.env))
		if got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}
