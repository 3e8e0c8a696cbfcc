package web

import (
	"fmt"
	"html/template"
	"strings"

	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// A drawing is the SVG for a table's cell. These are not templates because a
// page may hold thousands. They repeat what the row says in figures, so screen
// readers skip them. Places across are percentages, which fit any width.
type drawing struct{ strings.Builder }

func (d *drawing) add(format string, args ...any) { fmt.Fprintf(d, format, args...) }

func (d *drawing) svg(class string) template.HTML {
	return template.HTML(`<svg class="` + class + `" aria-hidden="true">` + d.String() + `</svg>`)
}

func (d *drawing) whisker(t review.Tally, class string, y int) {
	if t.Rate != nil {
		d.add(`<g class="%s"><line x1="%.1f%%" x2="%.1f%%" y1="%[4]d" y2="%[4]d"/><circle cx="%.1[5]f%%" cy="%[4]d" r="3.5"/></g>`,
			class, 100*t.Low, 100*t.High, y, 100**t.Rate)
	}
}

// interval draws a rate and its interval, on a scale from 0 to 1.
func interval(t review.Tally) template.HTML {
	var d drawing
	d.add(`<line class="track" x2="100%%" y1="8" y2="8"/>`)
	d.whisker(t, "after", 8)
	return d.svg("interval")
}

// comparison draws an eval before and after, with the rates under its limit shaded.
func comparison(e plotted) template.HTML {
	var d drawing
	d.add(`<line class="track" x1="100%%" x2="100%%" y2="30"/>`)
	if e.Limit > 0 {
		d.add(`<rect class="under" width="%.1[1]f%%" height="30"/><line class="limit" x1="%.1[1]f%%" x2="%.1[1]f%%" y2="30"/>`, 100*e.Limit)
	}
	d.whisker(e.Before, "before", 9)
	d.whisker(e.After, "after", 21)
	return d.svg("comparison")
}

// sparkline draws a series as bars, pooling neighbouring runs to fit.
func sparkline(points []store.Point) template.HTML {
	const bars, pitch, height = 30, 5, 20
	var slots, passed drawing
	n := min(len(points), bars)
	for i := range n {
		var c gate.Counts
		for _, p := range points[i*len(points)/n : (i+1)*len(points)/n] {
			c = c.Plus(p.Counts)
		}
		x := i*pitch + 2
		slots.add("M%d 0v%d", x, height)
		if c.N() > 0 {
			passed.add("M%d %dv-%.1f", x, height, max(height*c.Rate(), 1))
		}
	}
	var d drawing
	d.add(`<path class="slots" d="%s"/><path d="%s"/>`, slots.String(), passed.String())
	return d.svg("sparkline")
}
