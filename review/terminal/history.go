package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

const (
	sparkCells = 30
	// listedShifts and listedPoints are how many of the latest are spelled out.
	listedShifts, listedPoints = 2, 20
)

func (p *Printer) condition(c review.Condition) string {
	s := map[review.Condition]style{
		review.Red: red + strong, review.NoAnswer: red, review.Drifted: yellow + strong, review.Fell: yellow + strong,
		review.Eroded: yellow, review.Flaky: yellow, review.Steady: green, review.Unmeasured: faint,
	}[c]
	return p.paint(s, string(c))
}

// sparkline draws rates from 0 to 1, pooling neighbours where there are too
// many. The lowest bar is for no pass at all, and the highest for no fail. A dot
// stands for neither a pass nor a fail.
func sparkline(points []store.Point) string {
	cells := make([]gate.Counts, min(len(points), sparkCells))
	for i, point := range points {
		cell := &cells[i*len(cells)/len(points)]
		*cell = cell.Plus(point.Counts)
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	var b strings.Builder
	for _, c := range cells {
		if c.N() == 0 {
			b.WriteRune('·')
		} else {
			b.WriteRune(bars[min(c.Pass, 1)+int(6*c.Rate())])
		}
	}
	return b.String()
}

// Standings lists evals with their sparklines, and their latest shifts.
func (p *Printer) Standings(h review.Standings) { p.standings(h.ID, h.Evals, listedShifts) }

func (p *Printer) standings(version string, standings []review.Standing, shifts int) {
	if version != "" {
		p.line(p.paint(faint, "On the current prompt, version "), p.say(yellow, version))
	}
	cells := [][]string{p.heads("eval", "state", "rate", "best", "runs, oldest first")}
	for _, s := range standings {
		cells = append(cells, []string{review.Line(s.ID), p.condition(s.Condition), s.Now.Percent(), s.Best.Percent(), p.paint(cyan, sparkline(s.Points))})
	}
	if !slices.ContainsFunc(standings, func(s review.Standing) bool { return !s.Best.IsZero() }) {
		cells[0][3] = ""
	}
	lines := columns("llrrl", cells)
	p.line(lines[0])
	for i, s := range standings {
		p.line(lines[i+1])
		if caveat := s.Caveat(); caveat != "" {
			p.hang("    ", p.paint(faint, caveat))
		}
		for _, shift := range s.Shifts[max(len(s.Shifts)-shifts, 0):] {
			arrow := p.paint(green, "↑")
			if shift.Fell() {
				arrow = p.paint(red, "↓")
			}
			label := fmt.Sprintf("    %s %s  %s → %s  ", arrow, p.paint(faint, when(shift.At)), shift.Before.Percent(), shift.After.Percent())
			p.hang(label, p.say(faint, shift.Cause()))
		}
	}
}

// Standing shows one eval with all its shifts and its latest runs.
func (p *Printer) Standing(version string, s review.Standing) {
	p.standings(version, []review.Standing{s}, len(s.Shifts))
	if len(s.Points) == 0 {
		return
	}
	cells := [][]string{p.heads("run", "date", "version", "model", "passes", "")}
	for _, point := range s.Points[max(len(s.Points)-listedPoints, 0):] {
		tally := review.TallyOf(point.Counts)
		aside := tally.Aside()
		if !point.Ran.IsZero() {
			aside = strings.TrimSuffix("as a candidate, "+when(point.Ran)+"; "+aside, "; ")
		}
		cells = append(cells, []string{
			p.say(yellow, point.Run), p.paint(faint, when(point.At)), review.Line(point.Version), review.Line(point.Model), tally.Fraction(), p.paint(faint, aside),
		})
	}
	p.line()
	for _, l := range columns("llllrl", cells) {
		p.line(l)
	}
}

// Blame shows each line beside its origin, and then each fix in full.
func (p *Printer) Blame(b review.Blame) {
	var fixes []review.Origin
	for _, part := range b.Parts {
		if len(b.Parts) > 1 {
			p.line(p.say(bold, part.Name))
		}
		cells := make([][]string, len(part.Lines))
		for i, l := range part.Lines {
			who := p.paint(faint, "by hand")
			if l.Eval != "" {
				who = p.say(cyan, l.Eval)
			}
			if l.Eval != "" && !slices.Contains(fixes, l.Origin) {
				fixes = append(fixes, l.Origin)
			}
			cells[i] = []string{p.say(yellow, l.ID), who, p.paint(faint, fmt.Sprint(l.N))}
		}
		for i, margin := range columns("llr", cells) {
			margin = margin[2:] + p.paint(faint, " │ ")
			if p.width > 0 && ansi.StringWidth(margin) > p.width/2 {
				p.line(margin, review.Visible(part.Lines[i].Text))
			} else {
				p.hang(margin, review.Visible(part.Lines[i].Text))
			}
		}
	}
	for _, o := range fixes {
		p.line()
		p.line(p.say(yellow, o.ID), "  ", p.say(cyan, o.Eval), "  ", p.say(faint, "run "+o.Run+", "+when(o.At)))
		p.field("Why", plain, o.Why)
		p.field("PR", plain, o.Request)
	}
}
