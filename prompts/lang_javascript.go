package prompts

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

func openJavaScript(s *scanner, i int) *quoting {
	quote := s.src[i : i+1]
	if !strings.ContainsAny(quote, "`\"'") {
		return nil
	}
	template := quote == "`"
	raw := template && strings.HasSuffix(strings.TrimRight(s.src[:i], " "), "String.raw")
	q := &quoting{opener: quote, closer: quote, multiline: template, opaque: s.jsx && !template}
	q.fragile = fragileInCode
	q.special = func(l *literal, i int) int {
		switch src := s.src[i:]; {
		case template && strings.HasPrefix(src, "${"):
			return s.interpolation(l, i, "${")
		case src[0] != '\\' || len(src) == 1:
			return 0
		case raw:
			return l.put(`\`, `\`) + l.addChar(src[1:], &q.style)
		default:
			return javaScriptEscape(l, src)
		}
	}
	q.escape = func(text, _ string) string {
		switch {
		case raw:
			return strings.ReplaceAll(text, "\n", s.eol)
		case template:
			return backslashed(text, s.eol, func(rest string) bool { return rest[0] == '`' || strings.HasPrefix(rest, "${") })
		}
		return quoted(text, quote[0])
	}
	return q
}

// unicodeEscape matches \u{…}, a surrogate pair, or one \uXXXX.
var unicodeEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\\u(?i:\{([\da-f]+)\}|d[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|[\da-f]{4})`)
})

func javaScriptEscape(l *literal, src string) int {
	if size := l.continuation(src); size > 0 {
		return size
	}
	if size := l.octal(src); size > 0 {
		return size
	}
	if m := unicodeEscape().FindStringSubmatch(src); m != nil {
		var text string
		if n, err := strconv.ParseInt(m[1], 16, 32); err == nil {
			text = string(rune(n))
		} else if json.Unmarshal([]byte(`"`+m[0]+`"`), &text) != nil || text == string(utf8.RuneError) {
			return l.putCode(m[0]) // half of a character
		}
		return l.put(text, m[0])
	}
	if strings.ContainsAny(src[1:2], "bfnrtvx") {
		return l.standard(src)
	}
	c := firstChar(src[1:])
	return l.put(c, src[:1+len(c)])
}
