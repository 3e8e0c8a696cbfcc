// Package wording tells which reasons for a failure say the same thing. A reason
// often quotes a reply, a judge or an id, and those differ in every trial.
package wording

import (
	"regexp"
	"strings"
	"sync"
)

const gap = "…"

const quoted = `"(?:[^"\\]|\\.)*(?:"|$)|\B'(?:[^'\\]|\\.|'\b)*(?:'|$)|` + "`[^`]*`"

var (
	// expectation is the half of promptopt's own reasons that comes from the eval.
	expectation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^expected (?:"(?:[^"\\]|\\.)*"|[^"])*?, but `) })
	// detail is a quotation, a word with a digit, or a gap.
	detail = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)` + quoted + `|[\w-]*\d(?:[\w-]|\.\d)*|` + gap) })
	// status is an HTTP status, which tells errors apart.
	status = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[45]\d\d$`) })
)

// split cuts a reason into pieces. Those at odd places are its details.
func split(reason string) []string {
	start := len(expectation().FindString(reason))
	var pieces []string
	end := 0
	for _, span := range detail().FindAllStringIndex(reason[start:], -1) {
		from, to := start+span[0], start+span[1]
		if start > 0 && strings.Contains(reason[max(end, start):from], ": ") {
			break
		}
		if start > 0 || !status().MatchString(reason[from:to]) {
			pieces, end = append(pieces, reason[end:from], reason[from:to]), to
		}
	}
	// In promptopt's own reasons, a colon leads to the words of a judge or a program.
	if colon := strings.Index(reason[max(end, start):], ": "); start > 0 && colon >= 0 {
		from := max(end, start) + colon + len(": ")
		return append(pieces, reason[end:from], reason[from:], "")
	}
	return append(pieces, reason[end:])
}

// Pattern is a reason with "…" for each detail. Reasons that say the same thing
// have the same pattern, and a pattern is its own.
func Pattern(reason string) string {
	pieces := split(reason)
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = gap
	}
	return strings.Join(pieces, "")
}

// Shared words some reasons of one pattern as one, with "…" only for the details in which they differ.
func Shared(reasons []string) string {
	shared := split(reasons[0])
	for _, reason := range reasons[1:] {
		pieces := split(reason)
		if len(pieces) != len(shared) {
			return Pattern(reason)
		}
		for i := 1; i < len(pieces); i += 2 {
			if pieces[i] != shared[i] {
				shared[i] = gap
			}
		}
	}
	return strings.Join(shared, "")
}
