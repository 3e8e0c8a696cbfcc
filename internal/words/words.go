// Package words cuts text into words by Unicode's rules (UAX #29), so that
// checks on text also work in languages that are written without spaces. It
// also has the few phrases that every message needs.
package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
)

// Split cuts text into words, punctuation marks and white space, which add up
// to the text. Where only a dictionary could tell the words, as in Chinese or
// Thai, each character is a piece.
func Split(text string) []string {
	var pieces []string
	for segments := words.FromString(text); segments.Next(); {
		piece := segments.Value()
		// Korean attaches its endings to foreign words too, as in "main.go를".
		if i := strings.IndexFunc(piece, isHangul); i > 0 {
			pieces = append(pieces, piece[:i])
			piece = piece[i:]
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

// Fields is Split without the white space.
func Fields(text string) []string { return slices.DeleteFunc(Split(text), IsSpace) }

// IsSpace reports that a piece is white space.
func IsSpace(piece string) bool { return strings.TrimSpace(piece) == "" }

// Unspaced reports a letter of a script that puts no space between a word and
// the next, or between a name and its ending.
func Unspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func isHangul(r rune) bool { return r >= utf8.RuneSelf && unicode.Is(unicode.Hangul, r) }

// Count returns about how many words a text has, so that one threshold serves
// every language. A word is taken to be one and a half Chinese characters, or
// three characters of the other scripts without spaces.
func Count(text string) int {
	thirds := 0
	for _, piece := range Split(text) {
		switch r, _ := utf8.DecodeRuneInString(piece); {
		case !strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }):
		case unicode.Is(unicode.Han, r):
			thirds += 2
		case isHangul(r):
			thirds += utf8.RuneCountInString(piece)
		case Unspaced(r) && !unicode.Is(unicode.Katakana, r): // a run of katakana is one piece
			thirds++
		default:
			thirds += 3
		}
	}
	return (thirds + 1) / 3
}

// Differing returns two texts without the words that both start and end with.
func Differing(a, b string) (string, string) {
	x, y := Split(a), Split(b)
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return strings.Join(x, ""), strings.Join(y, "")
}

// Invisible reports a character that could act on a terminal, reorder a line or
// hide in it. It spares line ends, tabs, and the two joiners, which several
// scripts and many emoji need.
func Invisible(r rune) bool {
	switch r {
	case '\n', '\t', '\u200C', '\u200D':
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
