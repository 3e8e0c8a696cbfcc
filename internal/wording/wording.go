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
	// own matches all but the detail of one of promptopt's own reasons: what was
	// expected, and what happened up to a quotation, a value, or the colon that
	// leads to the words of a judge or a program.
	own = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^expected (?:"(?:[^"\\]|\\.)*"|[^"])*?, but (?:[^":{\[\d…]|\B\d)*(?:: )?`)
	})
	// detail is, in any other reason, a quotation, a word with a digit, or a gap.
	detail = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)` + quoted + `|[\w-]*\d(?:[\w-]|\.\d)*|` + gap) })
	// status is an HTTP status, which tells errors apart.
	status = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[45]\d\d$`) })
)

// split cuts a reason into pieces. Those at odd places are its details.
func split(reason string) []string {
	switch start := own().FindString(reason); {
	case start == reason:
		return []string{reason}
	case start != "":
		return []string{start, reason[len(start):]}
	}
	var pieces []string
	end := 0
	for _, span := range detail().FindAllStringIndex(reason, -1) {
		if text := reason[span[0]:span[1]]; !status().MatchString(text) {
			pieces, end = append(pieces, reason[end:span[0]], text), span[1]
		}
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
