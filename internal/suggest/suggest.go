// Package suggest finds the name that a person meant to type.
package suggest

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxWord bounds the quadratic comparison; nothing longer is a typed name.
const maxWord = 256

// Closest returns the known name most like word, or "" when none is close.
// Case and separators are ignored, and the earlier name wins a tie.
func Closest(word string, known []string) string {
	w := fold(word)
	if w == "" || len(w) > maxWord {
		return ""
	}
	best, least := "", 0
	for _, name := range known {
		d, ok := distance(w, fold(name))
		cost := 2 * d
		if !strings.HasPrefix(fold(name), start(w, 1)) {
			cost++ // people seldom slip on the first letter
		}
		if ok && (best == "" || cost < least) {
			best, least = name, cost
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` to end an error with, or "" when no known
// name is close.
func Hint(word string, known []string) string {
	if name := Closest(word, known); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}

// distance also reports whether b is worth suggesting for a: it is a few slips
// away, one holds the other, or they start alike.
func distance(a, b string) (int, bool) {
	d := levenshtein.ComputeDistance(a, b)
	lenA, lenB := utf8.RuneCountInString(a), utf8.RuneCountInString(b)
	short := min(lenA, lenB)
	switch {
	case d <= max(1, (short+1)/3):
		return d, d < max(lenA, lenB)
	case short < 3:
		return d, false
	case d == 2 && lenA == lenB && strings.Trim(a, b) == "": // two letters swapped
		return d, true
	}
	return d, strings.Contains(a, b) || strings.Contains(b, a) || start(a, 3) == start(b, 3)
}

// start returns the first n characters of s.
func start(s string, n int) string { return string([]rune(s)[:n]) }

func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
