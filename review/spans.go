package review

import (
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/prompts"
)

// A Span is a stretch of a line in a diff.
type Span struct {
	Text string
	// Changed marks words that the other side of the change lacks.
	Changed bool
}

// A MarkedLine is a line of a diff whose Spans add up to its text.
type MarkedLine struct {
	prompts.Line
	Spans []Span
}

// MarkWords finds the changed words of a hunk. It compares all the lines of a
// change at once, so that words which only moved to the next line stay
// unmarked. A change that keeps few of its words has no marks.
func MarkWords(hunk []prompts.Line) []MarkedLine {
	lines := make([]MarkedLine, len(hunk))
	for i, l := range hunk {
		lines[i] = MarkedLine{l, []Span{{Text: l.Text}}}
	}
	for rest := lines; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(l MarkedLine) bool { return l.Op == prompts.Same })
		if end < 0 {
			end = len(rest)
		}
		if split := slices.IndexFunc(rest[:end], func(l MarkedLine) bool { return l.Op == prompts.Added }); split > 0 {
			markChange(rest[:split], rest[split:end])
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return lines
}

func markChange(removed, added []MarkedLine) {
	const mostWords = 2000 // the time of a diff grows with the square of what differs
	before, after := wordsOf(removed), wordsOf(added)
	a, b := words.Differing(strings.Join(before, "\n"), strings.Join(after, "\n"))
	if strings.Count(a+b, "\n") > mostWords {
		return
	}
	var gone, come []bool
	same := 0
	for _, w := range prompts.Lines(strings.Join(before, "\n"), strings.Join(after, "\n")) {
		if w.Op != prompts.Added {
			gone = append(gone, w.Op == prompts.Removed)
		}
		if w.Op != prompts.Removed {
			come = append(come, w.Op == prompts.Added)
		}
		if w.Op == prompts.Same {
			same++
		}
	}
	if same > 0 && 2*same >= min(len(before), len(after)) {
		mark(removed, gone)
		mark(added, come)
	}
}

func wordsOf(lines []MarkedLine) (all []string) {
	for _, l := range lines {
		all = append(all, words.Fields(l.Text)...)
	}
	return all
}

// mark cuts lines into spans, given for each of their words whether it changed.
// The space between two changed words is marked with them.
func mark(lines []MarkedLine, changed []bool) {
	for i, l := range lines {
		var spans []Span
		add := func(text string, changed bool) {
			if n := len(spans); n > 0 && spans[n-1].Changed == changed {
				spans[n-1].Text += text
			} else if text != "" {
				spans = append(spans, Span{text, changed})
			}
		}
		space, last := "", false
		for _, piece := range words.Split(l.Text) {
			if words.IsSpace(piece) {
				space += piece
				continue
			}
			add(space, last && changed[0])
			add(piece, changed[0])
			space, last, changed = "", changed[0], changed[1:]
		}
		add(space, false)
		lines[i].Spans = spans
	}
}
