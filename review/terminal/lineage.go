package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/promptopt/promptopt/review"
)

func when(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func (p *Printer) state(v review.Version) string {
	s := map[review.State]style{
		review.Applied: green, review.Proposed: cyan, review.Rejected: red, review.Undecided: yellow, review.AppliedUnproven: yellow,
	}[v.State]
	return p.paint(s, strings.ReplaceAll(string(v.State), "-", " "))
}

// Lineage lists versions, each with the first line that it added.
func (p *Printer) Lineage(versions []review.Version) {
	for i, v := range versions {
		mark, rail := p.paint(faint, "○"), p.paint(faint, "│ ")
		if v.Head {
			mark = p.paint(green, "●")
		}
		if i == len(versions)-1 {
			rail = "  "
		}
		p.line(mark, " ", p.title(v))
		added, removed := v.Diff.Lines()
		size := p.paint(green, fmt.Sprintf("+%d", added)) + " " + p.paint(red, fmt.Sprintf("-%d", removed)) + "  "
		p.line(rail, size, p.fit(review.Line(v.Diff.FirstChange()), ansi.StringWidth(size)+2))
		if c := v.Candidate; c != nil {
			p.line(rail, p.say(faint, p.fit(review.Line(c.Target+": "+c.Reason), 2)))
		}
		if i < len(versions)-1 {
			p.line(rail)
		}
	}
}

func (p *Printer) title(v review.Version) string {
	title := p.say(yellow, v.ID) + "  " + p.state(v)
	if v.Head {
		title += p.paint(bold, ", current")
	}
	facts := when(v.At)
	if v.Parent != "" {
		facts += ", from " + v.Parent
	}
	return title + "  " + p.say(faint, facts)
}

// Version shows a version's change, with the evidence if a fix wrote it.
func (p *Printer) Version(v review.Version) {
	p.line(p.title(v))
	p.line()
	if c := v.Candidate; c != nil {
		p.candidate(c, true)
		p.field("Verdict", plain, fmt.Sprintf("%s in run %s: %s", c.Verdict, c.Run, c.Reason))
	} else {
		p.Diff(v.Diff)
	}
	p.Next(v.Next)
}

// Runs lists runs, one to a line.
func (p *Printer) Runs(runs []review.Run) {
	cells := [][]string{p.heads("", "run", "started", "command", "ending", "trials")}
	for _, r := range runs {
		cells = append(cells, []string{
			p.mark(r), p.say(yellow, r.ID), p.paint(faint, when(r.Started)), review.Line(string(r.Kind) + " " + r.Target),
			review.Line(string(r.Ending)), fmt.Sprint(r.Cost.Trials),
		})
	}
	for _, l := range columns("lllllr", cells) {
		p.line(l[2:])
	}
}
