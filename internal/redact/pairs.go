package redact

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// maxPair is how many bytes of a pair's value are read.
const maxPair = 4 << 10

var (
	// pairStart is a name and what leads to its value: NAME=, "name":, name :=,
	// name =>, name: string =, ("NAME", and --name.
	pairStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\w[\w-]*)((?:\\?["']\]?)?(?::[ \t]+[\w\[\]| ]+? =| *(?::=|=>|[=:]))|["'],)[ \t]*|--\w[\w-]* +`)
	})
	// pairValue is quoted, in ODBC's braces, or bare.
	pairValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:"((?:\\.|[^"\\\n])*)"|\\"(.*?)\\"|'([^'\n]*)'|` + "`([^`\n]*)`" +
			`|\{([^\s{}"':]*)\}|(?:(?i:bearer|basic|token)(?: |%20))?([^\s;"'\\=>/][^\s;"'\\]*|/[^\s;"'\\/][^\s;"'\\]*))`)
	})
	callStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w\(|\w, \w+=`) })
	nextPair  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[,&][\w.-]+[=:]`) })
)

// pairs yields each wanted name that is given a value anywhere in text, as in a
// connection string, a list of headers, JSON, a command line or a line of code.
// In code, and among what look like arguments, a value without quotes may be a
// variable or a call, which is left.
func pairs(text string, code bool, wanted func(name string) bool) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if !strings.ContainsAny(text, "=:-,") {
			return
		}
		call := callStart().FindStringIndex(text)
		for _, m := range pairStart().FindAllStringSubmatchIndex(text, -1) {
			name, link := strings.Trim(text[m[0]:m[1]], "- "), " "
			if m[2] >= 0 {
				name, link = text[m[2]:m[3]], text[m[3]:m[1]]
			}
			if !wanted(name) {
				continue
			}
			value := valueOf(text[:m[0]], link, text[m[1]:min(m[1]+maxPair, len(text))], code || call != nil && call[0] < m[0])
			if value != "" && !yield(name, value) {
				return
			}
		}
	}
}

// valueOf returns the value at the start of rest, or "" if there seems to be
// none. The name stands after before, and link stands between it and rest.
func valueOf(before, link, rest string, code bool) string {
	m := pairValue().FindStringSubmatch(rest)
	if m == nil {
		return ""
	}
	quoted, bare := m[1]+m[2]+m[3]+m[4], m[6]
	if next := nextPair().FindStringIndex(bare); next != nil {
		bare = bare[:next[0]]
	}
	if !strings.ContainsAny(bare, "([{") {
		bare = strings.TrimRight(bare, ",:)]}")
	}
	value := quoted + m[5] + bare
	var sure bool
	switch {
	case strings.Contains(link, ","): // a list of names looks the same
		sure = generated(quoted)
	case quoted != "": // unless the quote ends a text, as in print("token: " + a + "b")
		sure = !strings.ContainsAny(quoted[:1], " ),")
	case link == ":": // so does a host with its port
		sure = generated(value) && !strings.Contains(value, "/")
	case link == "=" && !code && bare != "":
		sure = bare[0] != '$' || generated(bare)
		if strings.HasSuffix(before, ";") { // in a connection string it may hold spaces
			value = rest[:skip(rest, 0, func(c byte) bool { return c != ';' && c != '\n' && c != '"' })]
		}
	default:
		sure = !isIdentifier(strings.TrimPrefix(value, "$")) && !strings.ContainsAny(value, "([{")
	}
	if !sure {
		return ""
	}
	return value
}

// pairSecrets returns the secrets among the pairs in a value, under the value's name.
func pairSecrets(name, value string) (secrets []secret) {
	for inner, v := range pairs(value, false, func(inner string) bool { return inner == "PWD" || claimOf(inner) >= named }) {
		c := fieldClaim(inner, v, false)
		if strings.EqualFold(inner, "PWD") { // as ODBC calls it
			c = password
		}
		secrets = append(secrets, secretsIn(name, v, c)...)
	}
	for _, m := range dsnPassword().FindAllStringSubmatch(value, 1) {
		secrets = append(secrets, secretsIn(name, m[1], password)...)
	}
	return secrets
}

// dsnPassword is that of an address without a scheme, such as app:password@tcp(db)/shop.
var dsnPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\w.-]+:([^\s/]\S*)@(?:\w+\(|[\w.-]*(?::\d+)?/|[\w.-]+:\d+$)`)
})
