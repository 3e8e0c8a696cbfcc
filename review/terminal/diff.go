package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
)

// Diff shows a diff with line numbers and changed words marked or, off a
// terminal, in the unified format.
func (p *Printer) Diff(d review.Diff) {
	if p.width == 0 {
		fmt.Fprint(p.out, review.Visible(d.Unified))
		return
	}
	for _, part := range d.Parts {
		p.line("  ", p.say(bold, part.Name))
		digits := 0
		for _, l := range slices.Concat(part.Hunks...) {
			digits = max(digits, len(strconv.Itoa(max(l.Old, l.New))))
		}
		for i, hunk := range part.Hunks {
			if i > 0 {
				p.line(pad("", digits+3), p.paint(faint, "┆"))
			}
			p.hunk(hunk, digits)
		}
	}
	if len(d.Parts) == 0 && d.Unified != "" {
		p.line("  ", p.paint(faint, "Only a final line break differs."))
	}
}

func diffStyle(op prompts.Op) style {
	return map[prompts.Op]style{prompts.Added: green, prompts.Removed: red}[op]
}

func (p *Printer) hunk(lines []prompts.Line, digits int) {
	for _, l := range review.MarkWords(lines) {
		number := l.New
		if l.Op == prompts.Removed {
			number = l.Old
		}
		s := diffStyle(l.Op)
		var text strings.Builder
		for _, span := range l.Spans {
			if span.Changed {
				text.WriteString(p.paint(s+reversed, review.Visible(span.Text)))
			} else {
				text.WriteString(p.paint(s, review.Visible(span.Text)))
			}
		}
		margin := fmt.Sprintf("%*d", digits, number)
		for piece := range strings.SplitSeq(p.wrap(text.String(), digits+7), "\n") {
			p.line("  ", p.paint(faint, margin+" │"), " ", p.paint(s, string(l.Op)), " ", piece)
			margin = pad("", digits)
		}
	}
}
