package prompts

import (
	"cmp"
	"slices"
	"strings"
)

func openPython(s *scanner, i int) *quoting {
	head := s.src[i:min(i+3, len(s.src))]
	size := len(head) - len(strings.TrimLeft(head, "rRfFtTbBuU"))
	if size == len(head) || head[size] != '"' && head[size] != '\'' {
		return nil
	}
	quote := head[size : size+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s.src[i+size:], triple) {
		quote = triple
	}
	return s.pythonQuoting(head[:size], quote, false)
}

// pythonQuoting describes a string with this prefix and quote. Braces are
// special in an f-string, and in one that is formatted.
func (s *scanner) pythonQuoting(prefix, quote string, formatted bool) *quoting {
	raw, interpolated := strings.ContainsAny(prefix, "rR"), strings.ContainsAny(prefix, "fFtT")
	braces := interpolated || formatted
	q := &quoting{opener: prefix + quote, closer: quote, multiline: len(quote) == 3, opaque: strings.ContainsAny(prefix, "bB"), braces: braces}
	q.fragile = fragileInCode
	q.special = func(l *literal, i int) int {
		switch src := s.src[i:]; {
		case braces && (strings.HasPrefix(src, "{{") || strings.HasPrefix(src, "}}")):
			return l.put(src[:1], src[:2])
		case interpolated && src[0] == '{':
			return s.interpolation(l, i, "{")
		case formatted && src[0] == '{':
			return s.formatField(l, i, i+1)
		case src[0] != '\\' || len(src) == 1 || src[1] == '{' || src[1] == '}':
			return 0
		case raw:
			return l.put(`\`, `\`) + l.addChar(src[1:], &q.style)
		default:
			return pythonEscape(l, src)
		}
	}
	q.escape = func(text, next string) string {
		if braces {
			text = strings.ReplaceAll(strings.ReplaceAll(text, "{", "{{"), "}", "}}")
		}
		switch {
		case raw:
			return strings.ReplaceAll(text, "\n", s.eol)
		case !q.multiline:
			return quoted(text, quote[0])
		}
		// Between triple quotes, a quote is harmless unless another follows it.
		return backslashed(text, s.eol, func(rest string) bool {
			return rest[0] == quote[0] && cmp.Or(rest[1:], next, quote)[0] == quote[0]
		})
	}
	return q
}

func pythonEscape(l *literal, src string) int {
	if size := l.continuation(src); size > 0 {
		return size
	}
	if size := l.octal(src); size > 0 {
		return size
	}
	if size := l.standard(src); size > 0 {
		return size
	}
	if end := strings.IndexByte(src[:min(len(src), 100)], '}'); strings.HasPrefix(src, `\N{`) && end > 0 {
		return l.putCode(src[:end+1])
	}
	return 0 // Python keeps the backslash of an escape that it does not know
}

// formatField adds the field that opens at src[start]. From src[i] on, only
// braces count in it.
func (s *scanner) formatField(l *literal, start, i int) int {
	for depth := 1; i < len(s.src); i++ {
		switch s.src[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return l.putCode(s.src[start : i+1])
			}
		}
	}
	return -1
}

// formatted reads again those strings of a chain that .format( is called on.
func (s *scanner) formatted(chain []literal) []literal {
	after := s.src[chain[len(chain)-1].end:]
	call := strings.TrimLeft(after, " \t\r\n)")
	if !strings.HasPrefix(call, ".format(") && !strings.HasPrefix(call, ".format_map(") {
		return chain
	}
	bracketed := strings.Contains(after[:len(after)-len(call)], ")")
	for i, l := range slices.Backward(chain) {
		if again := s.literal(l.start, s.pythonQuoting(strings.TrimSuffix(l.opener, l.closer), l.closer, true)); !again.open && again.end == l.end {
			chain[i] = *again
		}
		if l.plus && !bracketed {
			break
		}
	}
	return chain
}
