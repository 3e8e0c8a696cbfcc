package web

import (
	"html/template"
	"slices"

	"github.com/promptopt/promptopt/review"
)

// A branch is a version with its row of the tree's drawing.
type branch struct {
	review.Node
	Graph template.HTML
}

// An edge joins two lanes, in the upper or the lower half of a row.
type edge struct {
	from, to int
	lower    bool
}

// A junction is a row of the tree: the lane of its version, and its lines.
type junction struct {
	lane  int
	edges []edge
}

// lanes holds, for each vertical line, the id of the parent that it leads down
// to, or "". No two lead to the same one.
type lanes []string

// place lays out the next row. Siblings share the line to their parent, so a
// fix with twenty candidates is two lanes wide.
func (l *lanes) place(id, parent string) (j junction) {
	if j.lane = slices.Index(*l, id); j.lane < 0 {
		if !slices.Contains(*l, "") {
			*l = append(*l, "")
		}
		j.lane = slices.Index(*l, "")
	}
	open := *l
	for i, awaited := range open {
		if awaited != "" {
			j.edges = append(j.edges, edge{i, i, false})
		}
	}
	open[j.lane] = ""
	joins := j.lane
	if sibling := slices.Index(open, parent); parent != "" && sibling >= 0 {
		joins, open[sibling] = min(sibling, j.lane), ""
		j.edges = append(j.edges, edge{sibling, joins, true})
	}
	for i, awaited := range open {
		if awaited != "" {
			j.edges = append(j.edges, edge{i, i, true})
		}
	}
	if open[joins] = parent; parent != "" {
		j.edges = append(j.edges, edge{j.lane, joins, true})
	}
	return j
}

// branchesOf draws the tree beside versions that are listed children first.
func branchesOf(nodes []review.Node) []branch {
	var open lanes
	junctions := make([]junction, len(nodes))
	for i, n := range nodes {
		junctions[i] = open.place(n.ID, n.Parent)
	}
	branches := make([]branch, len(nodes))
	for i, n := range nodes {
		branches[i] = branch{n, junctions[i].draw(len(open), badgeOf(n.State).Tone)}
	}
	return branches
}

// draw stretches the lines to the row's height, whatever that is, but not the dot.
func (j junction) draw(lanes int, tone string) template.HTML {
	const pitch = 18
	x := func(lane int) int { return lane*pitch + pitch/2 }
	var d drawing
	d.add(`<svg class="graph %s" width="%[2]d" aria-hidden="true"><svg viewBox="0 0 %[2]d 100" preserveAspectRatio="none"><path d="`, tone, lanes*pitch)
	for _, e := range j.edges {
		if e.lower {
			d.add("M%[1]d 50C%[1]d 85 %[2]d 70 %[2]d 100", x(e.from), x(e.to))
		} else {
			d.add("M%d 0V50", x(e.from))
		}
	}
	d.add(`"/></svg><circle cx="%d" cy="50%%" r="4.5"/></svg>`, x(j.lane))
	return template.HTML(d.String())
}
