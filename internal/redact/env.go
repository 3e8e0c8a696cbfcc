package redact

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// FromEnv returns a Redactor of the secrets in environ, which has the form of
// os.Environ: the values of variables that are named like secrets or listed in
// extraNames, and the credentials in any variable that holds a URL or pairs of
// names and values. A value too short or too ordinary to be a secret is left,
// since replacing it would mangle innocent text.
func FromEnv(environ []string, extraNames ...string) *Redactor {
	var secrets []secret
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		c := claimOf(name)
		if slices.Contains(extraNames, name) {
			c = declared
		}
		secrets = append(secrets, secretsIn(name, value, c)...)
		secrets = append(secrets, pairSecrets(name, value)...)
	}
	return newRedactor(secrets, false)
}

// FromSettings is FromEnv for variables that were set for one project, as in a
// .env file. There a long random word is a secret under almost any name.
func FromSettings(settings []string) *Redactor {
	var secrets []secret
	for _, entry := range settings {
		name, value, _ := strings.Cut(entry, "=")
		secrets = append(secrets, secretsIn(name, value, settingClaim(name))...)
		secrets = append(secrets, pairSecrets(name, value)...)
	}
	return newRedactor(secrets, false)
}

// A claim is how strongly a value's name and place say that it is a secret.
type claim int

const (
	unclaimed claim = iota
	ifRandom        // its long random words are guessed to be secrets
	named           // it is one, and a credential if it is random
	password        // it is a credential even if a person chose it
	declared        // and even if it is a URL
)

// secretsIn returns the secrets that a value is, or holds.
func secretsIn(name, value string, c claim) (secrets []secret) {
	value = strings.TrimSpace(value)
	add := func(s string, credential bool) {
		if !ordinary(s) {
			secrets = append(secrets, secret{name: name, value: s, credential: credential})
		}
	}
	for _, s := range urlSecrets(value) {
		add(s, likePassword(s))
	}
	isURL, isWord := strings.Contains(value, "://"), !strings.ContainsFunc(value, unicode.IsSpace)
	switch {
	case c == declared, c == password && !isURL:
		add(value, isWord && likePassword(value))
	case c == named && !isURL:
		add(value, isWord && generated(value))
	}
	// A key may be part of a value, as in "Bearer KEY", a PEM file or a webhook's address.
	if c >= named && (isURL || !isWord) || isURL && slices.Contains(wordsOf(name), "WEBHOOK") {
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return unicode.IsSpace(r) || isURL && r == '/' }) {
			if len(word) >= minSurePiece && generated(word) && (!isURL || !strings.Contains(word, ".")) {
				add(word, true)
			}
		}
	}
	if c >= ifRandom {
		secrets = append(secrets, guesses(name, value)...)
	}
	return secrets
}

// guesses returns the long random words of a value, a URL's host aside.
func guesses(name, value string) (secrets []secret) {
	isURL := strings.Contains(value, "://")
	if randomBytes(value) < minSurePiece || !isURL && isPath(value) {
		return nil
	}
	words := strings.FieldsFunc(urlHost().ReplaceAllString(value, " "), func(r rune) bool {
		return r > unicode.MaxASCII || !isInKey(byte(r)) || isURL && r == '/'
	})
	if !isURL && !strings.ContainsFunc(value, unicode.IsSpace) { // a key may hold any sign
		words = append(words, value)
	}
	for _, word := range slices.Compact(words) {
		if randomBytes(word) >= minSurePiece && !ordinary(word) {
			secrets = append(secrets, secret{name: name, value: word, guessed: true})
		}
	}
	return secrets
}

var urlHost = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^\s/?#;,"']*`) })

// wordsOf splits a name such as "openai_api_key" or "openaiApiKey", into upper case.
func wordsOf(name string) []string {
	var spaced []byte
	for i := range len(name) {
		if i > 0 && isUpper(name[i]) && unicode.IsLower(rune(name[i-1])) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, name[i])
	}
	return strings.FieldsFunc(strings.ToUpper(string(spaced)), func(r rune) bool { return !unicode.IsLetter(r) })
}

// claimOf wants a word of name to speak of a secret, and its last word not to
// make it a fact about one, as in TOKEN_URL.
func claimOf(name string) claim {
	words := wordsOf(name)
	// GIT_CONFIG_KEY_n holds the name of a git setting.
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || !slices.ContainsFunc(words, secretWord) || factWord(words[len(words)-1]) {
		return unclaimed
	}
	if hasSuffix(strings.Join(words, ""), "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "SECRETKEY", "CLIENTSECRET", "ACCESSTOKEN", "AUTHTOKEN", "APITOKEN") {
		return password
	}
	return named
}

// settingClaim spares the names under which random values are usually public.
func settingClaim(name string) claim {
	words := wordsOf(name)
	if len(words) == 0 {
		return ifRandom
	}
	last := words[len(words)-1]
	if last == "URL" || last == "URI" || last == "ENDPOINT" { // a key may be part of the path
		return ifRandom
	}
	if factWord(last) || slices.Contains([]string{"ID", "IDS", "UUID", "ARN", "SHA", "HASH", "COMMIT", "REVISION", "DIGEST", "CHECKSUM", "BUCKET", "ORG", "PROJECT", "TENANT"}, last) {
		return claimOf(name)
	}
	return max(claimOf(name), ifRandom)
}

func factWord(word string) bool {
	switch word {
	case "FILE", "PATH", "DIR", "SOCK", "NAME", "ENV", "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "USER", "USERNAME", "EMAIL",
		"TYPE", "MODE", "METHOD", "PROVIDER", "HELPER", "LIMIT", "TTL", "TIMEOUT", "BUDGET",
		"MODEL", "DEPLOYMENT", "REGION", "VERSION", "MESSAGE", "PROMPT", "ENABLED":
		return true
	}
	return false
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

func secretWord(word string) bool {
	switch word {
	case "KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "COOKIE", "CREDS", "SECRETS":
		return true
	}
	return hasSuffix(word, "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY")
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
		if name, v, _ := strings.Cut(param, "="); claimOf(name) >= named || name == "sig" {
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
	return standIn(s) || len(s) < minSecret ||
		len(s) < minWord && strings.TrimFunc(s, unicode.IsLetter) == "" ||
		len(s) < minNumber && strings.Trim(s, digits+".") == "" ||
		isPath(s)
}

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\$[A-Z_]+|\$?\{.*\}|<.*>|%s|[*x.]+|(?i:your)[A-Za-z_-]*)$`)
})

// standIn reports whether s is written where a secret would be, and is none.
func standIn(s string) bool {
	switch strings.ToLower(s) {
	case "disabled", "required", "optional", "password", "pass", "token", "postgres", "changeme", "placeholder",
		"not-needed", "lm-studio", "anything", "localhost", "production", "development", "undefined":
		return true
	}
	return placeholder().MatchString(s) && (s[0] == 'x' || !generated(s))
}

// isPath wants more than a leading slash, which one base64 key in 64 has.
func isPath(s string) bool {
	if strings.HasPrefix(s, "~/") || strings.HasPrefix(s, "./") || strings.HasPrefix(s, "../") {
		return true
	}
	if _, err := os.Stat(s); err == nil {
		return true
	}
	return filepath.IsAbs(s) && filepath.Ext(s) != "" || hasSuffix(s, ".json", ".pem", ".key", ".txt", ".yaml")
}
