package prompts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/promptopt/promptopt/internal/suggest"
)

// A marker's submatches are "begin" or "end", and the name.
var marker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`promptopt:(begin|end)(?:[ \t]+([\pL\d_]+(?:[.-][\pL\d_]+)*)|[^\w-]|--|$)`)
})

// Regions returns the names on a text's begin markers. Reading a Source checks them.
func Regions(text string) (names []string) {
	for _, m := range marker().FindAllStringSubmatch(text, -1) {
		if m[1] == "begin" && m[2] != "" {
			names = append(names, m[2])
		}
	}
	return names
}

// region returns the offsets of the whole lines between a region's markers.
func (f file) region(name string) (start, end int, err error) {
	var names []string
	start, end = -1, -1
	for _, m := range marker().FindAllStringSubmatchIndex(f.text, -1) {
		begins, found := f.text[m[2]:m[3]] == "begin", ""
		if m[4] >= 0 {
			found = f.text[m[4]:m[5]]
		}
		names = append(names, found)
		switch open := start >= 0 && end < 0; {
		case open && (begins || m[0] < start):
			return 0, 0, f.errorf(m[0], "the region %q is still open here; close it with promptopt:end on a line of its own", name)
		case open:
			end = strings.LastIndexAny(f.text[:m[0]], "\r\n") + 1
		case begins && found == name && start >= 0:
			return 0, 0, f.errorf(m[0], "a second region is named %q; give each its own name", name)
		case begins && found == name:
			start = nextLine(f.text, m[0])
		}
	}
	switch {
	case start < 0:
		return 0, 0, fmt.Errorf("%s: no line has the marker `promptopt:begin %s`%s", f.name, name, suggest.Hint(name, names))
	case end < 0:
		return 0, 0, f.errorf(start-1, "the region %q is never closed; add a line with promptopt:end after it", name)
	}
	return start, end, nil
}

// nextLine returns where the line after offset starts.
func nextLine(text string, offset int) int {
	i := strings.IndexAny(text[offset:], "\r\n")
	if i < 0 {
		return len(text)
	}
	return offset + i + len(lineEnd(text[offset+i:]))
}

// findTextRegion leaves the last line end out of the text, so that no edit can
// join a line to the closing marker.
func findTextRegion(f file, name string) ([]slot, error) {
	start, end, err := f.region(name)
	if err != nil {
		return nil, err
	}
	s := textSlot(f, f.name+"#"+name, start, end)
	spell := s.spell
	s.Text = strings.TrimSuffix(s.Text, "\n")
	s.spell = func(text string) ([]string, error) { return spell(text + "\n") }
	return []slot{s}, nil
}

// findLiterals gives a slot for each string in a region of source code that is
// prompt text. It reads the whole file: in a region inside a string, quotes would
// be misread, and a variable may be compared anywhere.
func findLiterals(f file, name string, lang *language) ([]slot, error) {
	start, end, err := f.region(name)
	if err != nil {
		return nil, err
	}
	return literalsIn(f, start, end, name, lang)
}

// literalsIn is findLiterals for a region that lies between two offsets.
func literalsIn(f file, start, end int, name string, lang *language) ([]slot, error) {
	sc, code := f.code(lang)
	var found []slot
	var needs []need
	for _, n := range code.strings {
		if n.chain[0].start >= end || n.chain[len(n.chain)-1].end <= start {
			continue
		}
		chain := slices.DeleteFunc(slices.Clone(n.chain), func(l literal) bool { return l.end <= start || l.start >= end })
		for _, l := range chain {
			switch {
			case l.open:
				return nil, f.errorf(l.start, "cannot find the end of the string that starts here")
			case l.start < start || l.end > end:
				return nil, f.errorf(l.start, "a marker of the region %q is inside this string; put the markers in comments before and after it", name)
			}
		}
		if len(chain) > 0 && !chain[0].opaque {
			s := sc.slot(chain)
			s.owner = code.ownerOf(n)
			found, needs = append(found, s), append(needs, code.needOf(n))
		}
	}
	var slots []slot
	for i, s := range found {
		if needs[i].allows(s.withoutCode(s.Text)) || len(found) == 1 && needs[i] != never && needs[i] != selector {
			slots = append(slots, s)
		}
	}
	switch {
	case len(found) == 0:
		return nil, f.errorf(start-1, "the region %q holds no string to edit (in .jsx and .tsx files, only template literals count); move its markers around the prompt's string", name)
	case len(slots) == 0:
		return nil, f.errorf(start-1, "the strings in the region %q look like code, not like text for a model; assign the prompt to a variable, and put the markers around that alone", name)
	}
	for i := range slots {
		slots[i].Name = f.name + "#" + name
		if len(slots) > 1 {
			slots[i].Name += fmt.Sprintf("[%d]", i)
		}
	}
	return slots, nil
}
