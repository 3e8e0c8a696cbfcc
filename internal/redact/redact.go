// Package redact takes secrets out of text before it is stored, shown or sent on.
//
// A secret is known, from a variable or a file, or is recognised by its shape.
// Some secrets are credentials beyond doubt. The rest, such as a phrase in a
// variable that is named like a secret, may also be ordinary text.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Redactor replaces its known secrets, and whatever is shaped like a
// well-known credential, by "[redacted NAME]". It is safe for concurrent use,
// and a nil one replaces nothing.
type Redactor struct {
	secrets         []secret
	index           func() *index
	credentialsOnly bool
}

type secret struct {
	name, value string
	// credential means that the value cannot be ordinary text as well.
	credential bool
	// guessed means that only its random look speaks for it, so it may be a public id.
	guessed bool
}

// A Match is the place of a secret in a text, in bytes.
type Match struct {
	Start, End int
	// Name is that of the variable, field or rule.
	Name string
}

func newRedactor(secrets []secret, credentialsOnly bool) *Redactor {
	return &Redactor{secrets, sync.OnceValue(func() *index { return newIndex(secrets) }), credentialsOnly}
}

// Values returns a Redactor that knows these values, however ordinary they look.
func Values(name string, values ...string) *Redactor {
	var secrets []secret
	for _, v := range values {
		secrets = append(secrets, secret{name: name, value: v, credential: true})
	}
	return newRedactor(secrets, false)
}

// Join returns a Redactor that knows the secrets of all of these.
func Join(all ...*Redactor) *Redactor {
	var secrets []secret
	for _, r := range all {
		secrets = append(secrets, r.secrets...)
	}
	return newRedactor(secrets, false)
}

// Except forgets the secrets that stand in a public text, unless they are credentials.
// A value that is secret only for its random look is no credential until then,
// and becomes one if the text holds no long piece of it.
func (r *Redactor) Except(public string) *Redactor {
	if r == nil {
		return nil
	}
	rest := r.without(func(s secret) bool { return !s.credential && strings.Contains(public, s.value) }, r.credentialsOnly)
	for i, s := range rest.secrets {
		if s.guessed {
			rest.secrets[i].credential = len(newIndex([]secret{s}).find(public, true)) == 0
		}
	}
	return rest
}

// Credentials returns a Redactor that leaves all that could be ordinary text.
// It suits a text that must stay exact.
func (r *Redactor) Credentials() *Redactor {
	return r.without(func(s secret) bool { return !s.credential }, true)
}

func (r *Redactor) without(drop func(secret) bool, credentialsOnly bool) *Redactor {
	if r == nil {
		return nil
	}
	return newRedactor(slices.DeleteFunc(slices.Clone(r.secrets), drop), credentialsOnly)
}

// Find returns the secrets in s, in order. Those that overlap are one match,
// under a known secret's name if there is one.
func (r *Redactor) Find(s string) []Match {
	if r == nil {
		return nil
	}
	known := r.index().find(s, r.credentialsOnly)
	shaped := findShapes(s, r.credentialsOnly)
	for i, m := range shaped {
		if j, same := slices.BinarySearchFunc(known, m, compareOverlap); same {
			shaped[i].Name = known[j].Name
		}
	}
	return merge(append(known, shaped...))
}

func compareOverlap(a, b Match) int {
	if a.Start < b.End && b.Start < a.End {
		return 0
	}
	return a.Start - b.Start
}

// merge sorts matches, and joins those that overlap under the first one's name.
func merge(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	merged := matches[:0]
	for _, m := range matches {
		if last := len(merged) - 1; last >= 0 && m.Start < merged[last].End {
			merged[last].End = max(merged[last].End, m.End)
		} else {
			merged = append(merged, m)
		}
	}
	return merged
}

// String returns s without its secrets. It allocates nothing for plain prose.
func (r *Redactor) String(s string) string {
	matches := r.Find(s)
	if len(matches) == 0 {
		return s
	}
	var b strings.Builder
	done := 0
	for _, m := range matches {
		b.WriteString(s[done:m.Start] + "[redacted " + m.Name + "]")
		done = m.End
	}
	return b.String() + s[done:]
}

// Marks lists what s holds of the marks that r puts in place of secrets. Other
// text of that form, such as "[redacted email]", is not among them.
func (r *Redactor) Marks(s string) (marks []string) {
	for _, m := range regexp.MustCompile(`\[redacted ([^\s\]]+)\]`).FindAllStringSubmatch(s, -1) {
		if slices.ContainsFunc(r.secrets, func(s secret) bool { return s.name == m[1] }) || isRule(m[1]) {
			marks = append(marks, m[0])
		}
	}
	return marks
}

// Error returns err with its text passed through clean. It wraps err, and is nil if that is.
func Error(err error, clean func(string) string) error {
	if err == nil {
		return nil
	}
	return cleanError{err, clean(err.Error())}
}

type cleanError struct {
	cause error
	text  string
}

func (e cleanError) Error() string { return e.text }
func (e cleanError) Unwrap() error { return e.cause }
