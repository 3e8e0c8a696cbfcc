package terminal

import (
	"fmt"

	"github.com/promptopt/promptopt/review"
)

// Night shows a night's summary. Steady evals are only counted.
func (p *Printer) Night(n review.NightReport) {
	mark := p.paint(green, "✓ ")
	if len(n.Problems) > 0 {
		mark = p.paint(yellow, "! ")
	}
	p.hang(mark, p.say(bold, fmt.Sprintf("Night %d: %s", n.N, n.Summary)))
	if notable := n.Notable(); len(notable) > 0 {
		cells := [][]string{p.heads("eval", "state", "tonight", "rate")}
		for _, e := range notable {
			cells = append(cells, []string{review.Line(e.ID), p.condition(e.Condition), e.Tonight.Fraction(), e.Now.Percent()})
		}
		lines := columns("llrr", cells)
		p.line()
		p.line(lines[0])
		for i, e := range notable {
			p.line(lines[i+1])
			for _, remark := range e.Remarks() {
				p.hang(p.paint(faint, "  └ "), review.Line(remark))
			}
		}
	}
	for _, r := range n.Fixed() {
		p.line()
		p.Diff(r.Candidate.Diff)
	}
	p.line()
	if n.Request != nil {
		p.field("PR", plain, n.Request.Summary)
	}
	p.field("Problems", yellow, n.Problems...)
	p.field("Notes", plain, n.Notes...)
	if n.Commit != "" {
		p.field("Base", plain, fmt.Sprintf("version %s, from commit %.12s", n.Base, n.Commit))
	}
	p.field("Cost", plain, n.Cost.String())
	p.Next(n.Next)
}
