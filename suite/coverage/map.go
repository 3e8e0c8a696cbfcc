package coverage

import (
	"slices"
	"strings"
	"unicode"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A Map is what some trials of one version sent between them: the name of each
// part that any sent, with the text of it that none did.
type Map map[string][]suite.Span

// Add takes in one more trial, which may be unobserved.
func (m *Map) Add(seen *suite.Seen) {
	if seen == nil {
		return
	}
	for _, part := range seen.Sent {
		old, known := (*m)[part]
		if known && len(old) == 0 {
			continue
		}
		gaps := slices.DeleteFunc(slices.Clone(seen.Gaps), func(s suite.Span) bool { return s.Part != part })
		if known {
			gaps = common(old, gaps)
		}
		if *m == nil {
			*m = Map{}
		}
		(*m)[part] = gaps
	}
}

func common(some, others []suite.Span) (both []suite.Span) {
	for _, a := range some {
		for _, b := range others {
			if from, to := max(a.From, b.From), min(a.To, b.To); from < to {
				both = append(both, suite.Span{Part: a.Part, From: from, To: to})
			}
		}
	}
	return both
}

func (m Map) holds(part string, at int) bool {
	gaps, sent := m[part]
	return sent && !slices.ContainsFunc(gaps, func(s suite.Span) bool { return s.From <= at && at < s.To })
}

// Unsent returns the stretches of a part that no trial sent, in order and with
// the punctuation around them.
func (m Map) Unsent(part prompts.Part) (unsent []suite.Span) {
	gaps, sent := m[part.Name]
	if !sent {
		return []suite.Span{{Part: part.Name, To: len(part.Text)}}
	}
	text := part.Text
	isMark := func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSymbol(r) }
	for _, gap := range gaps {
		if gap.To > len(text) || !strings.ContainsFunc(text[gap.From:gap.To], unicode.IsLetter) {
			continue
		}
		if lead := strings.TrimRightFunc(text[:gap.From], func(r rune) bool { return isMark(r) || r == ' ' }); lead == "" || strings.HasSuffix(lead, "\n") {
			gap.From = len(lead)
		}
		gap.To = len(text) - len(strings.TrimLeftFunc(text[gap.To:], func(r rune) bool { return isMark(r) && !strings.ContainsRune("{$<", r) }))
		if n := len(unsent); n > 0 {
			gap.From = max(gap.From, unsent[n-1].To)
		}
		unsent = append(unsent, gap)
	}
	return unsent
}

// HasText reports that a part has words of its own, by which a request can show it.
func HasText(part prompts.Part) bool { return hasText(wordsOf(part, 0)) }
