package configs

import (
	"strings"
	"testing"
)

func TestPRSection(t *testing.T) {
	read := func(section string) (*Config, error) {
		return load(t, "prompt: system.md\nevals: evals\nagent: {model: m}\npr: {"+section+"}\n")
	}
	c, err := read("remote: up, base: release/2, forge: forgejo, url: 'https://git.example.com', repo: a/b/c, token_env: MINE, transcripts: true")
	if want := (PR{"up", "release/2", "gitea", "https://git.example.com", "a/b/c", "MINE", true}); err != nil || c.PR != want {
		t.Errorf("got %+v, %v", c, err)
	}
	for _, bad := range []string{"token: s3cret", "token_env: ghp_s3cret", "url: 'https://u:s3cret@example.com'", "url: example.com", "base: --all", "repo: name", "forge: svn"} {
		if _, err := read(bad); err == nil || !strings.Contains(err.Error(), "promptopt.yaml:4") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
