package prompts

import (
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

// Diff returns a unified diff of the parts that differ, or "". Where the parts
// are whole files with LF line ends, `git apply` takes it.
func Diff(before, after Version) string {
	var b strings.Builder
	for _, p := range before.Parts {
		if q, ok := after.part(p.Name); ok {
			writeDiff(&b, "a/"+p.Name, "b/"+p.Name, p.Text, q.Text)
		} else {
			writeDiff(&b, "a/"+p.Name, "/dev/null", p.Text, "")
		}
	}
	for _, q := range after.Parts {
		if _, ok := before.part(q.Name); !ok {
			writeDiff(&b, "/dev/null", "b/"+q.Name, "", q.Text)
		}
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

func writeDiff(b *strings.Builder, from, to, before, after string) {
	if before == after {
		return
	}
	fmt.Fprintf(b, "--- %s\n+++ %s\n", diffName(from), diffName(to))
	for _, hunk := range Hunks(align(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))) {
		fmt.Fprintf(b, "@@ -%s +%s @@\n", extent(hunk, func(l Line) int { return l.Old }), extent(hunk, func(l Line) int { return l.New }))
		for _, l := range hunk {
			b.WriteString(string(l.Op) + l.Text)
			if !strings.HasSuffix(l.Text, "\n") {
				b.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
}

func diffName(name string) string {
	if strings.ContainsAny(name, "\"\\\t\n") {
		return strconv.Quote(name)
	}
	return name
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
