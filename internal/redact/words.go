package redact

import (
	"iter"
	"slices"
	"strings"
)

// minGenerated is how many random bytes show that a machine made a value.
const minGenerated = 8

// generated tells a key, a hash or a UUID from a name such as
// "support_agent_v2" or "gpt-4o-2024-08-06", and from prose in any language.
func generated(s string) bool { return randomBytes(s) >= minGenerated }

func randomBytes(s string) (n int) {
	for start, end := range randomParts(s) {
		n += end - start
	}
	return n
}

// likePassword also takes what a person would choose, such as "Summer2024!".
func likePassword(s string) bool {
	return generated(s) || len(s) >= minWord && strings.ContainsAny(s, digits) && !strings.ContainsAny(s, " \n")
}

// randomParts yields the bounds of each run of ASCII letters and digits that
// reads as neither a word nor a number.
func randomParts(s string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(s); start++ {
			end := skip(s, start, isAlphanumeric)
			if !readable(s[start:end]) && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

const digits = "0123456789"

// readable takes a date, a word, and words in camel case, with a short number at one end.
func readable(run string) bool {
	const longestAbbreviation, longestNumber, longestSuffix, shortWord, longWord = 3, 8, 4, 15, 24
	if len(run) <= longestAbbreviation {
		return true
	}
	word := run[skip(run, 0, isDigit):]
	if len(word) == len(run) {
		word = run[:skipBack(run, len(run), isDigit)]
	}
	if word == "" {
		return len(run) <= longestNumber
	}
	capitals, vowels, humps := 0, 0, 1
	for i := range len(word) {
		switch {
		case isDigit(word[i]):
			return false
		case isUpper(word[i]):
			capitals++
			humps += min(i, 1)
		case strings.IndexByte("aeiou", word[i]) >= 0:
			vowels++
		}
	}
	if capitals == len(word) {
		humps = 1
	}
	if len(run)-len(word) > longestSuffix {
		return false
	}
	if humps > 1 {
		return len(word) >= 4*humps && len(word) <= shortWord*humps && !hasCapitalPair(word)
	}
	return len(word) <= shortWord || len(word) <= longWord && 3*vowels >= len(word)
}

func hasCapitalPair(word string) bool {
	for i := 1; i < len(word); i++ {
		if isUpper(word[i-1]) && isUpper(word[i]) {
			return true
		}
	}
	return false
}

// example reports whether something that is shaped like a credential says that it is none.
func example(s string) bool {
	return slices.ContainsFunc([]string{"example", "your", "placeholder", "password", "xxxxx", "00000000"}, func(sign string) bool {
		return strings.Contains(s, sign) || strings.Contains(s, strings.ToUpper(sign))
	})
}

// WholeWords takes the two ends of a text whose middle is left out, and drops
// the words at the cut: half of a key has no shape by which a Redactor could
// still find it. A word stays if it is longer than a key, or is all of its end.
func WholeWords(head, tail string) (string, string) {
	const longestKey = 4 << 10
	if i := skipBack(head, len(head), isInWord); i > 0 && len(head)-i <= longestKey {
		head = head[:i]
	}
	if i := skip(tail, 0, isInWord); i < len(tail) && i <= longestKey {
		tail = tail[i:]
	}
	return head, tail
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isAlphanumeric(c byte) bool { return 'a' <= c && c <= 'z' || isUpper(c) || isDigit(c) }
func isInName(c byte) bool       { return isAlphanumeric(c) || c == '_' || c == '-' }
func isBase64(c byte) bool       { return isAlphanumeric(c) || c == '+' || c == '/' }
func isInKey(c byte) bool        { return isInName(c) || c == '+' || c == '/' }
func isInWord(c byte) bool       { return ' ' < c && c <= '~' && c != '"' && c != '\'' }

// skip returns the end of the run of such bytes that starts at i.
func skip(s string, i int, such func(byte) bool) int {
	for i < len(s) && such(s[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the run of such bytes that ends at i.
func skipBack(s string, i int, such func(byte) bool) int {
	for i > 0 && such(s[i-1]) {
		i--
	}
	return i
}

// occurrences yields each offset at which text, which is not empty, starts in s.
func occurrences(s, text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			i := strings.Index(s[at:], text)
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}
