// Package redact takes secrets out of text before it is stored, shown or sent on.
package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// A Redactor replaces known secrets by "[redacted NAME]". It is safe for
// concurrent use, and a nil one replaces nothing.
type Redactor struct {
	forms    []form // longest first, so that a secret that holds another goes whole
	replacer *strings.Replacer
}

// A form is one way in which a secret may be written.
type form struct{ name, text string }

// Values returns a Redactor of exactly these values, however ordinary they look.
func Values(name string, values ...string) *Redactor {
	var forms []form
	for _, v := range values {
		forms = append(forms, formsOf(name, v)...)
	}
	return build(forms)
}

// String returns s without the secrets, be they plain, JSON-escaped or
// URL-escaped. It allocates nothing when s holds none.
func (r *Redactor) String(s string) string {
	if r == nil || !slices.ContainsFunc(r.forms, func(f form) bool { return strings.Contains(s, f.text) }) {
		return s
	}
	return r.replacer.Replace(s)
}

func build(forms []form) *Redactor {
	slices.SortFunc(forms, func(a, b form) int {
		return cmp.Or(len(b.text)-len(a.text), cmp.Compare(a.text, b.text), cmp.Compare(a.name, b.name))
	})
	forms = slices.CompactFunc(forms, func(a, b form) bool { return a.text == b.text })
	var pairs []string
	for _, f := range forms {
		pairs = append(pairs, f.text, "[redacted "+f.name+"]")
	}
	return &Redactor{forms: forms, replacer: strings.NewReplacer(pairs...)}
}

func formsOf(name, secret string) []form {
	if secret == "" {
		return nil
	}
	inJSON := jsonEscape(secret, false)
	var forms []form
	for _, text := range []string{
		secret,
		inJSON, jsonEscape(secret, true), strings.ReplaceAll(inJSON, "/", `\/`),
		jsonEscape(inJSON, false), // a call's arguments are JSON inside JSON
		url.QueryEscape(secret), url.PathEscape(secret),
		strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
	} {
		forms = append(forms, form{name, text})
	}
	return forms
}

func jsonEscape(s string, html bool) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(html)
	_ = enc.Encode(s) // a string always encodes
	return string(buf.Bytes()[1 : buf.Len()-len("\"\n")])
}
