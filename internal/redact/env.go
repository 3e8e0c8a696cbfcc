package redact

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// FromEnv returns a Redactor of the secrets in environ, which has the form of
// os.Environ: the values of variables that are named like secrets or listed in
// extraNames, and the credentials in any variable that holds a URL. A value too
// short or too ordinary to be a secret is left, since replacing it would mangle
// innocent text.
func FromEnv(environ []string, extraNames ...string) *Redactor {
	var forms []form
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		secrets := urlSecrets(value)
		if slices.Contains(extraNames, name) || secretName(name) {
			secrets = append(secrets, value)
		}
		for _, s := range secrets {
			if !ordinary(s) {
				forms = append(forms, formsOf(name, s)...)
			}
		}
	}
	return build(forms)
}

// secretName reports whether a word of name speaks of a secret, and its last
// word does not make it a fact about one, as in TOKEN_URL.
func secretName(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) })
	if name == "PWD" || !slices.ContainsFunc(words, secretWord) {
		return false
	}
	switch words[len(words)-1] {
	case "FILE", "PATH", "DIR", "SOCK", "NAME", "ENV", "URL", "URI", "ENDPOINT", "HOST", "USER", "USERNAME",
		"TYPE", "MODE", "METHOD", "PROVIDER", "HELPER", "LIMIT", "TTL", "TIMEOUT", "BUDGET":
		return false
	}
	return !strings.HasPrefix(name, "GIT_CONFIG_KEY_") // these hold names of git settings
}

func secretWord(word string) bool {
	switch word {
	case "KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "COOKIE", "CREDS", "SECRETS":
		return true
	}
	return slices.ContainsFunc([]string{
		"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS",
		"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY",
	}, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
}

// urlSecrets returns the credentials of a URL, as written and decoded: its
// password, a user name that stands alone as a token, and secret parameters.
func urlSecrets(value string) (secrets []string) {
	_, rest, ok := strings.Cut(value, "://")
	if !ok {
		return nil
	}
	// url.Parse would refuse the list of hosts that database URLs may hold.
	if authority, _, _ := strings.Cut(rest, "/"); strings.Contains(authority, "@") {
		user, password, _ := strings.Cut(authority[:strings.LastIndex(authority, "@")], ":")
		secrets = append(secrets, password)
		if len(user) >= minToken {
			secrets = append(secrets, user)
		}
	}
	_, query, _ := strings.Cut(rest, "?")
	for param := range strings.SplitSeq(query, "&") {
		if name, v, _ := strings.Cut(param, "="); secretName(name) {
			secrets = append(secrets, v)
		}
	}
	for _, s := range secrets {
		if decoded, err := url.PathUnescape(s); err == nil {
			secrets = append(secrets, decoded)
		}
	}
	return secrets
}

const (
	minSecret = 6  // nothing shorter is redacted
	minWord   = 8  // a shorter value is redacted only if it is more than letters
	minNumber = 12 // a shorter number is taken for a setting
	minToken  = 20 // a user name this long is taken for a token
)

func ordinary(s string) bool {
	switch strings.ToLower(s) {
	case "disabled", "required", "optional", "password", "postgres", "changeme", "placeholder",
		"not-needed", "lm-studio", "anything", "localhost", "production", "development", "undefined":
		return true
	}
	return len(s) < minSecret ||
		len(s) < minWord && strings.TrimFunc(s, unicode.IsLetter) == "" ||
		len(s) < minNumber && strings.Trim(s, "0123456789.") == "" ||
		isPath(s)
}

// isPath wants more than a leading slash, which one base64 key in 64 has.
func isPath(s string) bool {
	if strings.HasPrefix(s, "~/") || strings.HasPrefix(s, "./") || strings.HasPrefix(s, "../") {
		return true
	}
	if _, err := os.Stat(s); err == nil {
		return true
	}
	return filepath.IsAbs(s) && filepath.Ext(s) != ""
}
