package prompts

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

func openGo(s *scanner, i int) *quoting {
	quote := s.src[i : i+1]
	switch quote {
	case "`":
		q := &quoting{opener: quote, closer: quote, multiline: true, special: func(*literal, int) int { return 0 }}
		q.escape = func(text, _ string) string { return goRaw(text, s.eol) }
		return q
	case `"`, "'":
		q := &quoting{opener: quote, closer: quote, opaque: quote == "'"}
		q.special = func(l *literal, i int) int { return goEscape(l, s.src[i:]) }
		q.escape = func(text, _ string) string { return quoted(text, '"') }
		return q
	}
	return nil
}

func goEscape(l *literal, src string) int {
	if src[0] != '\\' {
		return 0
	}
	if r, multibyte, _, err := strconv.UnquoteChar(src, '"'); err == nil && r >= utf8.RuneSelf && !multibyte {
		return l.putCode(src[:len(`\xff`)]) // a byte, not a character
	}
	return l.standard(src)
}

// goRaw splices in a quoted string for what a raw one cannot hold.
func goRaw(text, eol string) string {
	unfit := func(r rune) bool { return r == '`' || unseen(r) }
	var b strings.Builder
	for {
		i := strings.IndexFunc(text, unfit)
		if i < 0 {
			return strings.ReplaceAll(b.String()+text, "\n", eol)
		}
		rest := strings.TrimLeftFunc(text[i:], unfit)
		b.WriteString(text[:i] + "` + \"" + quoted(text[i:len(text)-len(rest)], '"') + "\" + `")
		text = rest
	}
}
