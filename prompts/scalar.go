package prompts

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/promptopt/promptopt/internal/words"
)

// A scalar is a string in YAML or JSON. The parser gives its value and where it
// starts; the two are then walked side by side to learn how each character is spelt.
type scalar struct {
	style
	spelling
	// mark is the quote, | or >, or "" for a plain scalar.
	mark string
	// header is a block's first line, and indent the indent of its text.
	header, indent string
	// tail is the number of line breaks that end a block's value.
	tail int
	eol  string
}

var anchorOrTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[&!]\S*\s+(?:#.*\s+)*)*`)
})

func scalarSlot(src string, start int, value, eol string) (slot, bool) {
	start += len(anchorOrTag().FindString(src[start:]))
	s, body := &scalar{eol: eol}, start
	s.escape = s.escapeText
	switch mark := firstChar(src[start:]); mark {
	case `"`, "'":
		s.mark, body = mark, start+1
	case "|", ">":
		body = nextLine(src, start)
		s.mark, s.header = mark, src[start:body]
		s.tail = len(value) - len(strings.TrimRight(value, "\n"))
		value = value[:len(value)-s.tail]
		s.indent = strings.Repeat(" ", max(firstIndent(src[body:])-firstIndent(value), 0))
	}
	rest, ok := s.walk(src[body:], value)
	s.close(&s.style)
	switch {
	case s.header == "":
		var closed bool
		rest, closed = strings.CutPrefix(rest, s.mark)
		ok = ok && closed
	case value == "":
		rest = src[start+len(strings.TrimRight(s.header, "\r\n")):]
	}
	return slot{start: start, end: len(src) - len(rest), spell: s.spellings}, ok
}

// firstIndent counts the spaces before the first line that has other text.
func firstIndent(text string) int {
	blank := text[:len(text)-len(strings.TrimLeft(text, " \r\n"))]
	return len(blank) - len(strings.TrimRight(blank, " "))
}

func leadingSpace(s string) string { return s[:len(s)-len(strings.TrimLeft(s, " \t\r\n"))] }

// walk adds the units of value, and returns the source that is left.
func (s *scalar) walk(src, value string) (rest string, ok bool) {
	for value != "" {
		raw, text := s.piece(src, value)
		if raw == "" || !strings.HasPrefix(value, text) {
			return "", false
		}
		src, value = src[len(raw):], value[len(text):]
		if text == "" {
			s.lead += raw
		}
		// In a run of space that is spelt as a whole, the first unit carries the spelling.
		for same := raw == text; text != ""; {
			u := unit{text: firstChar(text), raw: raw, style: &s.style}
			if same {
				u.raw = u.text
			}
			s.add(u)
			raw, text = "", text[len(u.text):]
		}
	}
	return src, true
}

// piece returns the next character, escape or run of space in src, and the start of value that it spells.
func (s *scalar) piece(src, value string) (raw, text string) {
	space := leadingSpace(src)
	breaks := strings.Count(normalize(space), "\n")
	switch {
	case space != "" && s.header != "":
		if text = leadingSpace(value); text == value { // the block ends in space, which runs on into the lines below
			end := 0
			for range strings.Count(text, "\n") + 1 {
				end = nextLine(space, end)
			}
			space = strings.TrimRight(space[:end], "\r\n")
		}
		return space, text
	case breaks == 1:
		return space, " "
	case breaks > 1:
		return space, strings.Repeat("\n", breaks-1)
	case space != "":
		return space, space
	case s.mark == "'" && strings.HasPrefix(src, "''"):
		return "''", "'"
	case s.mark == `"` && len(src) > 1 && src[0] == '\\':
		if lineEnd(src[1:]) != "" {
			gap := leadingSpace(src[1:])
			return `\` + gap, strings.Repeat("\n", strings.Count(normalize(gap), "\n")-1)
		}
		size := max(len(unicodeEscape().FindString(src)), map[byte]int{'x': 4, 'U': 10}[src[1]], 2)
		return src[:min(size, len(src))], firstChar(value)
	}
	return firstChar(src), firstChar(src)
}

func (s *scalar) escapeText(text, _ string) string {
	switch s.mark {
	case `"`:
		return quoted(text, '"')
	case "'":
		return strings.ReplaceAll(text, "'", "''")
	case "":
		return text
	}
	var b strings.Builder
	for {
		line, rest, found := strings.Cut(text, "\n")
		if b.WriteString(line); !found {
			return b.String()
		}
		next := strings.TrimLeft(rest, "\n")
		breaks := 1 + len(rest) - len(next)
		if s.mark == ">" && leadingSpace(next) == "" {
			breaks++ // one alone would fold into a space
		}
		b.WriteString(strings.Repeat(s.eol, breaks) + s.indent)
		text = next
	}
}

// spellings tries the scalar's own style, with the space around each change
// spelt anew or kept, and last double quotes, which can hold anything.
func (s *scalar) spellings(text string) ([]string, error) {
	body := text
	if s.header != "" {
		body = strings.TrimRight(text, "\n")
	}
	var all []string
	for _, respell := range []bool{s.mark == "|", s.mark != "|"} {
		s.fragile = func(u unit) bool { return respell && leadingSpace(u.text) != "" }
		spelt, err := s.spell(body)
		if err != nil {
			return nil, err
		}
		switch {
		case !s.holds(text):
		case s.header != "":
			all = append(all, s.blocks(spelt[0], len(text)-len(body))...)
		default:
			all = append(all, s.mark+spelt[0]+s.mark)
		}
	}
	if !strings.Contains(s.header, "#") { // quotes would lose the comment
		all = append(all, `"`+quoted(text, '"')+`"`)
	}
	return all, nil
}

// holds reports whether every YAML reader would take text in the scalar's
// style for that text. To some, a plain "no" or "2024-01-02" is not a string.
func (s *scalar) holds(text string) bool {
	several := strings.Contains(text, " ") || strings.ContainsFunc(text, words.Unspaced)
	if s.mark == "" && (!several || strings.IndexFunc(text, unicode.IsLetter) != 0 || strings.Contains(text, "\t")) {
		return false
	}
	return s.mark == `"` || !strings.ContainsFunc(text, unseen)
}

// blocks returns the block with a header that keeps tail line breaks. Blank
// lines below it count among those, so there are a few ways to try.
func (s *scalar) blocks(body string, tail int) []string {
	if tail == s.tail {
		return []string{s.header + body}
	}
	end := len(s.header) - len(strings.TrimLeft(s.header, "|>+-123456789"))
	block := s.mark + strings.Trim(s.header[1:end], "+-") + []string{"-", "", "+"}[min(tail, 2)] + s.header[end:] + body
	all := []string{block}
	for extra := max(tail-3, 1); extra < tail; extra++ {
		all = append(all, block+strings.Repeat(s.eol, extra))
	}
	return all
}
