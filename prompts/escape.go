package prompts

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/promptopt/promptopt/internal/words"
)

// unseen reports a character that is written as an escape wherever one can be,
// because parsers refuse it or take it for a line end, or it hides text from a
// reviewer. All of them fit \uXXXX.
func unseen(r rune) bool { return r <= 0xFFFF && (words.Invisible(r) || r >= 0xFFFE) }

// backslashed spells text with the escapes that Python, JavaScript, Go, JSON and
// YAML share. A line break becomes newline. A character gets a backslash where
// needs says so of the text that starts with it.
func backslashed(text, newline string, needs func(rest string) bool) string {
	var b strings.Builder
	for i, r := range text {
		switch {
		case r == '\n':
			b.WriteString(newline)
		case r == '\t' && newline == `\n`:
			b.WriteString(`\t`)
		case unseen(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		case r == '\\' || needs(text[i:]):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// quoted spells text for a string on one line that quote closes.
func quoted(text string, quote byte) string {
	return backslashed(text, `\n`, func(rest string) bool { return rest[0] == quote })
}

// fragileInCode reports what can join a neighbour to close a string, open an
// interpolation or make another escape.
func fragileInCode(u unit) bool {
	if len(u.raw) == 1 {
		return strings.ContainsAny(u.raw, `"'${\`)
	}
	return u.raw[0] == '\\' && '0' <= u.raw[1] && u.raw[1] <= '7'
}

// continuation takes a backslash and line end, which stand for nothing, and returns their size.
func (l *literal) continuation(src string) int {
	eol := lineEnd(src[1:])
	if eol == "" {
		return 0
	}
	l.lead += src[:1+len(eol)]
	return 1 + len(eol)
}

// octal takes an escape of one to three octal digits, and returns its size.
func (l *literal) octal(src string) int {
	digits := src[1:min(4, len(src))]
	digits = digits[:len(digits)-len(strings.TrimLeft(digits, "01234567"))]
	n, err := strconv.ParseUint(digits, 8, 16)
	if err != nil {
		return 0
	}
	return l.put(string(rune(n)), src[:1+len(digits)])
}

// standard takes an escape as Go reads it, and returns its size.
func (l *literal) standard(src string) int {
	if strings.HasPrefix(src, `\'`) {
		return l.put("'", src[:2])
	}
	r, _, tail, err := strconv.UnquoteChar(src, '"')
	if err != nil {
		return 0
	}
	return l.put(string(r), src[:len(src)-len(tail)])
}
