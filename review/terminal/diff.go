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
	for i, l := range lines {
		number := l.New
		if l.Op == prompts.Removed {
			number = l.Old
		}
		s := diffStyle(l.Op)
		text := p.paint(s, review.Visible(l.Text))
		if other, ok := counterpart(lines, i); ok {
			text = p.changedWords(l, other)
		}
		margin := fmt.Sprintf("%*d", digits, number)
		for piece := range strings.SplitSeq(p.wrap(text, digits+7), "\n") {
			p.line("  ", p.paint(faint, margin+" │"), " ", p.paint(s, string(l.Op)), " ", piece)
			margin = pad("", digits)
		}
	}
}

// counterpart pairs the nth removed line of a change with its nth added line.
func counterpart(lines []prompts.Line, i int) (prompts.Line, bool) {
	if lines[i].Op == prompts.Same {
		return prompts.Line{}, false
	}
	start := i
	for start > 0 && lines[start-1].Op != prompts.Same {
		start--
	}
	removed := slices.IndexFunc(lines[start:], func(l prompts.Line) bool { return l.Op != prompts.Removed })
	j := i + removed
	if lines[i].Op == prompts.Added {
		j = i - removed
	}
	if removed <= 0 || j >= len(lines) || lines[j].Op == lines[i].Op ||
		slices.ContainsFunc(lines[min(i, j):max(i, j)+1], func(l prompts.Line) bool { return l.Op == prompts.Same }) {
		return prompts.Line{}, false
	}
	return lines[j], true
}

// changedWords marks the words of l that other lacks, unless that is most of both.
func (p *Printer) changedWords(l, other prompts.Line) string {
	split := func(text string) string { return strings.ReplaceAll(review.Visible(text), " ", "\n") }
	s := diffStyle(l.Op)
	var words []string
	same := 0
	for _, w := range prompts.Lines(split(other.Text), split(l.Text)) {
		switch w.Op {
		case prompts.Same:
			words = append(words, p.paint(s, w.Text))
			same++
		case prompts.Added:
			words = append(words, p.paint(s+reversed, w.Text))
		}
	}
	if 2*same < min(len(words), len(strings.Fields(other.Text))) {
		return p.paint(s, review.Visible(l.Text))
	}
	return strings.Join(words, " ")
}
