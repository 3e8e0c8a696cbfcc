package terminal

import (
	"fmt"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/review"
)

func when(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func (p *Printer) state(v review.Version) string {
	s := map[review.State]style{
		review.Applied: green, review.Proposed: cyan, review.Rejected: red, review.Undecided: yellow, review.AppliedUnproven: yellow,
		review.Merged: green, review.Stale: yellow, review.Reverted: faint, review.Closed: faint, review.Unneeded: faint,
	}[v.State]
	return p.paint(s, v.State.Word())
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
		if v.Candidate != nil {
			p.line(rail, p.say(faint, p.fit(review.Line(v.Target+": "+v.Reason), 2)))
		} else if v.Target != "" {
			p.line(rail, p.say(faint, p.fit(review.Line(v.Target+", run "+v.Run+": "+v.Why), 2)))
		}
		if story := v.Story(); story != "" {
			p.line(rail, p.say(faint, story))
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
	if story := v.Story(); story != "" {
		p.line(p.say(faint, story))
	}
	p.line()
	if c := v.Candidate; c != nil {
		if first := v.Accepted; first != nil {
			p.candidate(first, true)
			p.field("At first", plain, fmt.Sprintf("accepted in run %s: %s", first.Run, first.Reason))
			p.line()
			p.line(p.say(bold, "Gated again on "+c.Diff.From))
			p.line()
		}
		p.candidate(c, true)
		p.field("Verdict", plain, fmt.Sprintf("%s in run %s: %s", c.Verdict, c.Run, c.Reason))
	} else {
		p.Diff(v.Diff)
		p.field("Why", plain, v.Why)
		p.field("Target", plain, v.Target)
		p.field("Run", plain, v.Run)
	}
	p.field("PR", plain, v.Request.URL)
	p.field("Also", plain, sameText(v))
	p.Next(v.Next)
}

func sameText(v review.Version) string {
	if len(v.SameText) == 0 {
		return ""
	}
	return "the same text was reached by " + words.List(v.SameText)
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
