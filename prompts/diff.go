package prompts

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// An Op says what became of a line. Its value is its mark in a unified diff.
type Op string

// What can become of a line.
const (
	Same    Op = " "
	Removed Op = "-"
	Added   Op = "+"
)

// A Line is one line of a diff.
type Line struct {
	Op Op `json:"op"`
	// Text has no line end.
	Text string `json:"text"`
	// Old and New are its numbers in the two texts, from 1; 0 where it is not in that one.
	Old int `json:"old,omitempty"`
	New int `json:"new,omitempty"`
}

// Lines returns every line of both texts in order, removed ones before the
// added ones that take their place. A missing final line break is ignored, so
// that a line does not count as changed because another was added after it.
func Lines(before, after string) []Line {
	split := func(text string) (lines []string) {
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		return lines
	}
	return align(split(before), split(after))
}

// align diffs two sequences of strings, by giving go-diff one rune for each.
func align(before, after []string) []Line {
	ids := map[string]rune{}
	runes := func(items []string) []rune {
		out := make([]rune, len(items))
		for i, item := range items {
			if _, ok := ids[item]; !ok {
				ids[item] = 0xE000 + rune(len(ids)) // past the surrogates, which do not survive in a string
			}
			out[i] = ids[item]
		}
		return out
	}
	dmp := diffmatchpatch.New()
	dmp.DiffTimeout = 0 // with one, the result would depend on the machine's load
	var lines []Line
	i, j := 0, 0
	for _, d := range dmp.DiffMainRunes(runes(before), runes(after), false) {
		for range d.Text {
			switch d.Type {
			case diffmatchpatch.DiffEqual:
				lines = append(lines, Line{Same, before[i], i + 1, j + 1})
				i, j = i+1, j+1
			case diffmatchpatch.DiffDelete:
				lines = append(lines, Line{Removed, before[i], i + 1, 0})
				i++
			case diffmatchpatch.DiffInsert:
				lines = append(lines, Line{Added, after[j], 0, j + 1})
				j++
			}
		}
	}
	return lines
}

// A Change is how one part differs between two versions.
type Change struct {
	// Label is that of the part's Place.
	Label string
	// Hunks have the line numbers of its Place in each version.
	Hunks [][]Line
}

// A pair is a part in two versions. A side that lacks it has no label.
type pair struct {
	before, after string
	from, to      Place
}

// changed returns the parts that differ.
func changed(before, after Version) (pairs []pair) {
	locator := cmp.Or(before.locator, after.locator)
	from, to := before.In(locator).Places(), after.In(locator).Places()
	for _, p := range before.Parts {
		if q, _ := after.part(p.Name); p.Text != q.Text {
			pairs = append(pairs, pair{p.Text, q.Text, from[p.Name], to[p.Name]})
		}
	}
	for _, q := range after.Parts {
		if _, ok := before.part(q.Name); !ok && q.Text != "" {
			pairs = append(pairs, pair{after: q.Text, to: to[q.Name]})
		}
	}
	return pairs
}

func (p pair) hunks(lines []Line) [][]Line {
	for i, l := range lines {
		lines[i].Old, lines[i].New = p.from.Line(l.Old), p.to.Line(l.New)
	}
	return Hunks(lines)
}

// Changes returns the parts whose lines differ.
func Changes(before, after Version) (changes []Change) {
	for _, p := range changed(before, after) {
		if hunks := p.hunks(Lines(p.before, p.after)); len(hunks) > 0 {
			changes = append(changes, Change{cmp.Or(p.to.Label, p.from.Label), hunks})
		}
	}
	return changes
}

// Diff returns a unified diff of the parts that differ, or "". Where the parts
// are whole files with LF line ends, `git apply` takes it.
func Diff(before, after Version) string {
	var b strings.Builder
	for _, p := range changed(before, after) {
		p.write(&b)
	}
	return b.String()
}

func (v Version) part(name string) (Part, bool) {
	i := slices.IndexFunc(v.Parts, func(p Part) bool { return p.Name == name })
	if i < 0 {
		return Part{}, false
	}
	return v.Parts[i], true
}

func (p pair) write(b *strings.Builder) {
	fmt.Fprintf(b, "--- %s\n+++ %s\n", diffName("a/", p.from.Label), diffName("b/", p.to.Label))
	for _, hunk := range p.hunks(align(slices.Collect(strings.Lines(p.before)), slices.Collect(strings.Lines(p.after)))) {
		fmt.Fprintf(b, "@@ -%s +%s @@\n", extent(hunk, func(l Line) int { return l.Old }), extent(hunk, func(l Line) int { return l.New }))
		for _, l := range hunk {
			b.WriteString(string(l.Op) + l.Text)
			if !strings.HasSuffix(l.Text, "\n") {
				b.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
}

func diffName(side, name string) string {
	switch {
	case name == "":
		return "/dev/null"
	case strings.ContainsAny(name, "\"\\\t\n"):
		return strconv.Quote(side + name)
	}
	return side + name
}

// Hunks returns the stretches of lines that changed, each with up to three
// unchanged lines on either side.
func Hunks(lines []Line) [][]Line {
	const context = 3
	var hunks [][]Line
	start, end := 0, 0
	for i, l := range lines {
		if l.Op == Same {
			continue
		}
		if end == 0 || i-context > end {
			start = max(i-context, 0)
			hunks = append(hunks, nil)
		}
		end = min(i+context+1, len(lines))
		hunks[len(hunks)-1] = lines[start:end]
	}
	return hunks
}

// extent gives "first,count" for one side of a hunk.
func extent(hunk []Line, number func(Line) int) string {
	first, count := 0, 0
	for _, l := range slices.Backward(hunk) {
		if n := number(l); n > 0 {
			first, count = n, count+1
		}
	}
	return fmt.Sprintf("%d,%d", first, count)
}
