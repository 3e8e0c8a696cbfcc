package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// findShapes returns what the rules take for secrets. They cost far more than a
// pass over the text, so they see only the surroundings of a landmark or a random word.
func findShapes(s string, credentialsOnly bool) []Match {
	matches := append(findKeys(s), findAtLandmarks(s)...)
	if !credentialsOnly {
		return matches
	}
	return slices.DeleteFunc(matches, func(m Match) bool {
		text := s[m.Start:m.End]
		return example(text) || !likePassword(text)
	})
}

func findAtLandmarks(s string) (matches []Match) {
	for _, r := range landmarkRules {
		matches = merge(matches)
		earlier, last := matches, 0
		for at := range occurrences(s, r.landmark) {
			from := max(at-r.before, last)
			last = at
			if _, inside := slices.BinarySearchFunc(earlier, Match{Start: at, End: at + 1}, compareOverlap); inside {
				continue
			}
			for _, f := range r.find(s[from:min(at+r.after, len(s))]) {
				if m := (Match{from + f[2], from + f[3], r.ID}); !standIn(s[m.Start:m.End]) {
					matches = append(matches, m)
				}
			}
		}
	}
	return matches
}

const (
	// In bytes: the shortest random word that is looked at, how much before it
	// may say what it is, and how much of it the rules see.
	minKey, keyContext, maxKey = 12, 96, 8 << 10
	// minData is how much base64 before a match shows that it is there by chance.
	minData = 32
)

func findKeys(s string) (matches []Match) {
	for start := 0; start < len(s); start++ {
		end := skip(s, start, isInKey)
		if end-start >= minKey && generated(s[start:end]) {
			// A key may have further parts, as a JWT has.
			for end < len(s) && end-start < maxKey && strings.IndexByte(".:=~!|%@", s[end]) >= 0 {
				end = skip(s, end+1, isInKey)
			}
			matches = append(matches, keysBetween(s, max(start-keyContext, 0), min(end, start+maxKey))...)
		}
		start = end
	}
	return matches
}

// escapes end in a letter or digit, which would hide the start of the next word from a rule.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\[nrt]|\\u[0-9a-f]{4}|%(?:20|22|27|3[AD])|\[[0-9;]+m`)
})

func keysBetween(s string, from, to int) (matches []Match) {
	text := s[from:to]
	rules := rulesFor(text)
	if len(rules) == 0 {
		return nil
	}
	text = escapes().ReplaceAllStringFunc(text, func(e string) string { return strings.Repeat(" ", len(e)) })
	for _, r := range rules {
		for _, f := range r.find(text) {
			start, end := from+f[2], from+f[3]
			if !generated(s[start:end]) || inData(s, start) || f[2] == 0 && start > 0 && isInName(s[start-1]) || r.namesOtherThing(text[f[0]:f[2]]) {
				continue
			}
			// A key may be longer than its rule says, or be shortened as pytest does.
			end = skip(s, end, isInName)
			if rest := skip(s, end+len("..."), isInName); strings.HasPrefix(s[end:], "...") && rest > end+len("...") {
				end = rest
			}
			matches = append(matches, Match{start, end, r.ID})
		}
	}
	return matches
}

func inData(s string, at int) bool {
	before := s[max(at-minData, 0):at]
	return skip(before, 0, isBase64) == minData && generated(before)
}

// namesOtherThing reports whether a rule matched for a service's name before
// the value, with no word of a secret there, as in `hubspot_id: UUID`.
func (r *rule) namesOtherThing(before string) bool {
	before = strings.ToLower(before)
	has := func(word string) bool { return strings.Contains(before, word) }
	return slices.ContainsFunc(r.Keywords, has) && !slices.ContainsFunc([]string{"key", "token", "secret", "pass", "auth", "bearer", "curl"}, has)
}
