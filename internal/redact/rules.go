package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	betterleaks "github.com/betterleaks/betterleaks/config"
	"github.com/pelletier/go-toml/v2"
)

// A rule is the shape of one kind of credential. Its exported fields are those
// of Betterleaks' rules.
type rule struct {
	ID, Regex string
	// Keywords are in lower case. The rule is compiled once one of them is seen.
	Keywords []string
	// SecretGroup is the group that holds the secret; 0 is the first that matched, or else the whole.
	SecretGroup int

	// A rule that has any of these is a guess, or needs more than a text.
	Confidence, Path string
	SkipReport       bool

	once    sync.Once
	pattern *regexp.Regexp
}

// find returns the bounds of each match in text, and then those of its secret.
func (r *rule) find(text string) (found [][4]int) {
	r.once.Do(func() { r.pattern = regexp.MustCompile(r.Regex) })
	for _, groups := range r.pattern.FindAllStringSubmatchIndex(text, -1) {
		g := r.SecretGroup
		for i := 1; g == 0 && i < len(groups)/2; i++ {
			if groups[2*i] < groups[2*i+1] {
				g = i
			}
		}
		found = append(found, [4]int{groups[0], groups[1], groups[2*g], groups[2*g+1]})
	}
	return found
}

// A keyword leads to a rule.
type keyword struct {
	text string
	rule *rule
}

// keyRules are for credentials that hold a long random word.
var keyRules = sync.OnceValue(func() []*rule {
	var library struct{ Rules []*rule }
	if err := toml.Unmarshal([]byte(betterleaks.DefaultConfig), &library); err != nil {
		panic(err) // the text is compiled in, and tested
	}
	rules := slices.DeleteFunc(library.Rules, func(r *rule) bool {
		public := slices.ContainsFunc([]string{"client-id", "-pub-", "-public-key", "posthog-project"}, func(s string) bool { return strings.Contains(r.ID, s) })
		return r.Confidence == "low" || r.Path != "" || r.SkipReport || public || strings.HasPrefix(r.ID, "generic-") || r.ID == privateKey
	})
	for _, r := range rules {
		// The library reads code, where a key ends at a quote or a space. In prose any punctuation ends it.
		r.Regex = strings.ReplaceAll(r.Regex, `(?:\\?['"\x60]|[\s;]|\\[nr]|$)`, `(?:[^\w+/=-]|$)`)
	}
	const assigned = `[\\"']*\s*[:=,]\s*b?[\\"']*`
	return append(rules,
		// Many model services use this prefix, and change what follows it without notice.
		&rule{ID: "api-key", Keywords: []string{"sk-"}, Regex: `\bsk-[\w-]{20,}`},
		&rule{ID: "api-key", Keywords: []string{"api-key"}, Regex: `(?i)\bapi-key` + assigned + `([\w+/-]{20,}=*)`},
		&rule{ID: "bearer-token", Keywords: []string{"bearer"}, Regex: `(?i)\bbearer +([\w+/~-]{12,}(?:\.[\w+/~-]+)*=*)`},
		&rule{ID: "google-oauth-token", Keywords: []string{"ya29.", "gocspx-", "1//0"}, Regex: `\b(?:ya29\.(?:\w\.)?|GOCSPX-|1//0)[\w-]{24,}`},
		&rule{ID: "huggingface-access-token", Keywords: []string{"hf_"}, Regex: `\bhf_(?:oauth_)?[A-Za-z0-9]{30,}`},
		&rule{ID: "aws-secret", Keywords: []string{"secret", "session"}, Regex: `(?i)(?:secret[_ -]?access[_ -]?key|aws[_ -]?secret(?:[_ -]?key)?|session[_-]?token)(?: is |` + assigned + `)([a-z0-9+/]{40,}=*)`},
	)
})

// keywords holds those of keyRules by their first two bytes.
var keywords = sync.OnceValue(func() map[[2]byte][]keyword {
	index := map[[2]byte][]keyword{}
	for _, r := range keyRules() {
		for _, k := range r.Keywords {
			start := [2]byte{k[0], k[1]}
			index[start] = append(index[start], keyword{k, r})
		}
	}
	return index
})

// rulesFor returns the keyRules that have a keyword in text.
func rulesFor(text string) (rules []*rule) {
	index := keywords()
	text = strings.ToLower(text)
	for i := range len(text) - 1 {
		for _, k := range index[[2]byte{text[i], text[i+1]}] {
			if strings.HasPrefix(text[i:], k.text) && !slices.Contains(rules, k.rule) {
				rules = append(rules, k.rule)
			}
		}
	}
	return rules
}

// A landmarkRule is for a secret that may span lines, or be chosen by a person.
// It is tried on so many bytes before and after each place where its landmark stands.
type landmarkRule struct {
	landmark      string
	before, after int
	*rule
}

const (
	privateKey = "private-key"
	// The lines of a key may be escaped, or have a log's prefix between them.
	pemLine   = `[A-Za-z0-9+/=\\]`
	pemLabel  = `[ A-Z0-9]*PRIVATE KEY(?: BLOCK)?-----`
	pemEnd    = `.{0,100}?-----END` + pemLabel
	pemLength = 12 << 10
	scheme    = `[\\"'\]]*\s*[:=,]\s*b?[\\"']*(?:bearer|basic|token) +([\w+/~-]+(?:\.[\w+/~-]+)*=*)`
)

var landmarkRules = []landmarkRule{
	{"://", 0, 512, &rule{ID: "url-password", Regex: `^://[^\s/:"'\\]*:([^\s/"'\\]+)@[\w\[]`}},
	{"uthorization", 0, pemLength, &rule{ID: "authorization", Regex: `(?i)^uthorization` + scheme}},
	{"UTHORIZATION", 0, pemLength, &rule{ID: "authorization", Regex: `(?i)^uthorization` + scheme}},
	// A key may have lost either end to another program's cut.
	{"-----BEGIN", 0, pemLength, &rule{ID: privateKey, Regex: `(?s)^-----BEGIN` + pemLabel + `.{0,120}?` + pemLine + `{20,}(?:.{1,40}?` + pemLine + `{40,})*(?:` + pemEnd + `)?`}},
	{"PRIVATE KEY-----", pemLength, len("PRIVATE KEY-----"), &rule{ID: privateKey, Regex: `(?s)` + pemLine + `{60,}(?:.{1,40}?` + pemLine + `{60,})*` + pemEnd + `$`}},
}

func isRule(id string) bool {
	return slices.ContainsFunc(landmarkRules, func(r landmarkRule) bool { return r.ID == id }) ||
		slices.ContainsFunc(keyRules(), func(r *rule) bool { return r.ID == id })
}
