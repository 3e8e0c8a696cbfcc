package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/review"
)

// Coverage shows the text that no eval sends, and then what each eval does send.
func (p *Printer) Coverage(c review.Coverage) {
	mark := p.paint(yellow, "! ")
	if len(c.Evals) > 0 && len(c.Unsent) == 0 {
		mark = p.paint(green, "✓ ")
	}
	p.hang(mark, p.say(bold, c.Summary))
	for _, u := range c.Unsent {
		where := u.Part
		if !u.Whole {
			where += fmt.Sprintf(", from line %d", u.Line)
		}
		p.line()
		p.line("  ", p.say(bold, where))
		for line := range strings.SplitSeq(strings.Trim(u.Text, "\n"), "\n") {
			p.hang(p.paint(faint, "  │ "), review.Visible(line))
		}
	}
	if len(c.Evals) > 0 {
		cells := [][]string{p.heads("eval", "sends")}
		for _, e := range c.Evals {
			cells = append(cells, []string{review.Line(e.ID), review.Line(sends(e, len(c.Parts)))})
		}
		p.line()
		for _, line := range columns("ll", cells) {
			p.line(line)
		}
	}
	var notes []string
	if len(c.Unobserved) > 0 {
		notes = append(notes, "Unobserved, with no model call that could be seen: "+words.List(c.Unobserved)+".")
	}
	if len(c.Unmeasured) > 0 {
		notes = append(notes, "No trial passed or failed; `promptopt run` shows why: "+words.List(c.Unmeasured)+".")
	}
	if len(notes) > 0 {
		p.line()
		p.field("Notes", plain, notes...)
	}
}

func sends(e review.EvalCoverage, parts int) string {
	const mostNamed = 3
	switch n := len(e.Sends); {
	case n == 0:
		return "none of the prompt"
	case n == parts && len(e.Partly) == 0:
		return "all of the prompt"
	case n > mostNamed:
		return fmt.Sprintf("%d of %d parts, %d of them whole", n, parts, n-len(e.Partly))
	}
	names := slices.Clone(e.Sends)
	for i, name := range names {
		if slices.Contains(e.Partly, name) {
			names[i] = "some of " + name
		}
	}
	return strings.Join(names, ", ")
}
