package configs

import (
	"cmp"
	"net/url"
	"regexp"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// PR says where pull requests go. What is empty is told from the git remote.
type PR struct {
	// Remote is empty for origin, which need not exist.
	Remote string
	// Base is the branch that requests are merged into.
	Base string
	// Forge is github, gitlab, gitea or none.
	Forge string
	// URL is the forge's site, and Repo the repository's path on it.
	URL, Repo string
	TokenEnv  string
	// Transcripts puts whole transcripts in a request's body.
	Transcripts bool
}

func readPR(c *Config, l *layers) error {
	if secret := l.file.Get("pr").Get("token"); !secret.IsZero() {
		return secret.Errorf("a token must not be in the config, which gets committed and copied; put it in an environment variable, and name that with `token_env`")
	}
	p := &c.PR
	f, err := l.section("pr", "remote", "base", "forge", "url", "repo", "token_env", "transcripts")
	err = cmp.Or(err,
		shaped(f["remote"], &p.Remote, `^\w[\w./-]*$`, "the name of a git remote, such as origin"),
		shaped(f["base"], &p.Base, `^[^\s~^:?*\[\\-][^\s~^:?*\[\\]*$`, "the name of a branch, such as main"),
		oneOf(f["forge"], &p.Forge, "github", "gitlab", "gitea", "forgejo", "none"),
		site(f["url"], &p.URL),
		shaped(f["repo"], &p.Repo, `^\w[\w.-]*(/[\w.-]+)+$`, "a repository's path, such as owner/name"),
		shaped(f["token_env"], &p.TokenEnv, `^[A-Z_][A-Z0-9_]*$`, "the name of an environment variable in capitals, not the token itself"),
		f["transcripts"].Into(&p.Transcripts),
	)
	if p.Forge == "forgejo" {
		p.Forge = "gitea"
	}
	return err
}

// shaped reads a name that must match a pattern. Its error does not repeat the
// value, which may be a secret that was pasted in the wrong place.
func shaped(n yamlfile.Node, dst *string, pattern, want string) error {
	if err := name(n, dst); err != nil || n.IsZero() || regexp.MustCompile(pattern).MatchString(*dst) {
		return err
	}
	return n.Errorf("this must be %s", want)
}

func site(n yamlfile.Node, dst *string) error {
	if err := name(n, dst); err != nil || n.IsZero() {
		return err
	}
	if u, err := url.Parse(*dst); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return n.Errorf("this must be the address of the forge's pages, such as https://git.example.com, with no password in it")
	}
	return nil
}
