package redact

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
)

func TestSecretsAreReplaced(t *testing.T) {
	for entry, secret := range map[string]string{
		"OPENAI_API_KEY=sk-abc123456\r":                      "sk-abc123456",
		"PGPASSWORD=hunter2":                                 "hunter2",
		"npm_config__authToken=npm_0123abcd":                 "npm_0123abcd",
		"AWS_SECRET_ACCESS_KEY=/k9+Qx7LmN/zz01":              "/k9+Qx7LmN/zz01",
		"DATABASE_URL=postgres://app:p%40ss-w0rd@a:1,b:2/db": "p@ss-w0rd",
		"REMOTE=https://ghp_0123456789abcdefghij@host/repo":  "ghp_0123456789abcdefghij",
		"HOOK=https://host/x?a=1&access_token=t0ken-value":   "t0ken-value",
		"GATEWAY=named-extra":                                "named-extra",
	} {
		name, _, _ := strings.Cut(entry, "=")
		if got, want := FromEnv([]string{entry}, "GATEWAY").String("a "+secret+" b"), "a [redacted "+name+"] b"; got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func TestEscapedFormsAreReplaced(t *testing.T) {
	const secret = `a<b "c"/d\e+f é`
	r := FromEnv([]string{"MY_SECRET=" + secret})
	once, _ := json.Marshal(secret)
	for _, form := range []string{
		strings.Trim(string(once), `"`), `a<b \"c\"/d\\e+f é`, `a<b \"c\"\/d\\e+f é`, `a<b \\\"c\\\"/d\\\\e+f é`,
		url.QueryEscape(secret), url.PathEscape(secret),
	} {
		if got := r.String(form); got != "[redacted MY_SECRET]" {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestOrdinaryValuesAreLeft(t *testing.T) {
	for _, entry := range []string{
		"USE_TOKEN=true", "TOKEN_MAX=1000000", "MAX_TOKENS=unlimited-x", "KEYBOARD=us-international", "MONKEY=banana-split",
		"GOOGLE_APPLICATION_CREDENTIALS=~/keys/gcp.json", "SSH_KEY=" + t.TempDir(), "API_KEY_FILE=secrets/api.txt",
		"TOKEN_URL=https://host/oauth", "API_KEY=ollama", "DB_PASSWORD=postgres", "PWD=/gone/project", "EMPTY_KEY=",
		"GIT_CONFIG_KEY_0=user.email", "REMOTE=ssh://git@host/repo",
	} {
		if got := FromEnv([]string{entry}).String(entry); got != entry {
			t.Errorf("%s became %s", entry, got)
		}
	}
}

func TestASecretThatHoldsAnotherGoesWhole(t *testing.T) {
	r := FromEnv([]string{"A_KEY=abcd1234", "B_KEY=abcd1234-and-more"})
	if got := r.String("abcd1234-and-more abcd1234"); got != "[redacted B_KEY] [redacted A_KEY]" {
		t.Error(got)
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	for _, r := range []*Redactor{nil, FromEnv([]string{"A_KEY=abcd1234"})} {
		var got string
		if n := testing.AllocsPerRun(10, func() { got = r.String("nothing here") }); n != 0 || got != "nothing here" {
			t.Errorf("got %q with %v allocations", got, n)
		}
	}
}

func TestTheHostOfASecretAddressIsLeft(t *testing.T) {
	const text = "http://127.0.0.1:46669/pulls/1"
	if got := FromEnv([]string{"HOOK=http://127.0.0.1:41234"}, "HOOK").String(text); got != text {
		t.Error(got)
	}
}
