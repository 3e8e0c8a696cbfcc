package prompts

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
)

// readJSON also reads a template that gives JSON, such as a chat prompt of
// promptfoo. Its {{ tags }} are values, and the commas around its blocks are
// ignored, since they are right only once it is filled in.
func readJSON(f file) (document, error) {
	if json.Valid([]byte(f.text)) {
		return readYAML(f, len(f.text))
	}
	t := jsonTemplate{scanner: scanner{language: &language{}, src: f.text, eol: f.eol()}}
	for i := 0; i < len(f.text); {
		i += t.translate(i)
	}
	switch {
	case t.templated && json.Valid([]byte(t.json.String())):
		return t.document(f.name)
	case strings.EqualFold(path.Ext(f.name), ".json"):
		return readYAML(f, len(f.text)) // for its error
	}
	return document{}, fmt.Errorf("%s: this is not valid JSON; check the quotes, commas and brackets", f.name)
}

type jsonTemplate struct {
	scanner
	translation
	templated bool
	// afterValue reports that a value has ended; separated, that a comma or block tag has followed.
	afterValue, separated bool
}

// translate takes the tag, string or character at src[i], and returns its size.
func (t *jsonTemplate) translate(i int) int {
	src := t.src[i:]
	if tag := t.tag(src); tag != "" {
		if syntax().block.MatchString(tag) || strings.HasPrefix(tag, "{#") {
			t.separated = true
		} else {
			t.startValue()
			t.write("null")
			t.afterValue = true
		}
		t.write(strings.Repeat("\n", strings.Count(tag, "\n")))
		return len(tag)
	}
	c := firstChar(src)
	switch c {
	case `"`:
		return t.translateString(i)
	case ",":
		t.separated = true
		return 1
	case " ", "\t", "\r", "\n":
	case "]", "}":
		t.afterValue, t.separated = true, false
	default:
		t.startValue()
		t.afterValue = !strings.ContainsAny(c, "[{:")
	}
	t.write(c)
	return len(c)
}

func (t *jsonTemplate) tag(src string) string {
	if src[0] != '{' {
		return ""
	}
	tag := syntax().tag.FindString(src)
	t.templated = t.templated || tag != ""
	return tag
}

func (t *jsonTemplate) startValue() {
	if t.afterValue && t.separated {
		t.write(",")
	}
	t.separated = false
}

// translateString keeps tags as they are written: the template reads them before JSON does.
func (t *jsonTemplate) translateString(i int) int {
	q := &quoting{opener: `"`, closer: `"`}
	q.escape = func(text, _ string) string { return quoted(text, '"') }
	q.special = func(l *literal, i int) int {
		src := t.src[i:]
		if tag := t.tag(src); tag != "" {
			return l.putCode(tag)
		}
		switch {
		case src[0] != '\\':
			return 0
		case len(src) > 1 && strings.ContainsAny(src[1:2], `"\/bfnrtu`):
			return javaScriptEscape(l, src)
		}
		return -1
	}
	l := t.literal(i, q)
	t.startValue()
	t.writeString(t.slot([]literal{*l}))
	if l.open {
		t.write(`"`) // which makes the JSON invalid too
	}
	t.afterValue = true
	return l.end - i
}
