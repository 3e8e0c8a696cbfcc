package coverage

import (
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
)

// A Change is the words in which two versions differ, with their punctuation.
// It does not go by the names of parts, which may shift when one is added.
type Change struct {
	before, after *side
	edits         []edit
}

// A side is one version, as the lines that have words.
type side struct {
	prompts.Version
	words []promptWord
	lines []line
	// keys has each line's key, and an end after each part.
	keys []string
	uses map[string]int
}

// A line is some of a side's words. The end of a part has none.
type line struct{ from, to int }

// An edit is one changed word.
type edit struct {
	// own is the version that has the word, at the index at.
	own *side
	at  int
	// near are the words of the other version that stand where this one would.
	// With onLine, they are what is left of its line.
	near   []int
	onLine bool
	// repeated reports that another line of its version is the same, and may be the one that was sent.
	repeated bool
}

// An Unsent is a changed line that no trial is known to have sent.
type Unsent struct {
	Part, Line string
	// Removed reports that the line is the old version's.
	Removed bool
}

// Compare returns the change from one version to another.
func Compare(before, after prompts.Version) *Change {
	c := &Change{}
	if before.ID == after.ID {
		return c
	}
	named := slices.EqualFunc(before.Parts, after.Parts, func(a, b prompts.Part) bool { return a.Name == b.Name })
	c.before, c.after = newSide(before, named), newSide(after, named)
	for _, h := range hunks(c.before.keys, c.after.keys) {
		c.addHunk(c.before.wordsIn(h.old), c.after.wordsIn(h.new))
	}
	return c
}

func newSide(v prompts.Version, named bool) *side {
	s := &side{Version: v, uses: map[string]int{}}
	for p, part := range v.Parts {
		first := len(s.words)
		if words := wordsOf(part, p); hasText(words) {
			s.words = append(s.words, words...)
		}
		for from := first; from < len(s.words); {
			to := s.lineAt(from).to
			key := strings.Join(s.spellings(line{from, to}), " ")
			s.lines, s.keys = append(s.lines, line{from, to}), append(s.keys, key)
			s.uses[key]++
			from = to
		}
		end := "\x00"
		if named {
			end += strings.ReplaceAll(part.Name, "\n", " ")
		}
		s.lines, s.keys = append(s.lines, line{len(s.words), len(s.words)}), append(s.keys, end)
	}
	s.lines = append(s.lines, line{len(s.words), len(s.words)})
	return s
}

func (s *side) lineAt(at int) line {
	l := line{at, at + 1}
	for !s.words[l.from].opensLine {
		l.from--
	}
	for l.to < len(s.words) && !s.words[l.to].opensLine {
		l.to++
	}
	return l
}

// spellings returns some words, each with the punctuation up to the next on its line.
func (s *side) spellings(l line) (all []string) {
	for i := l.from; i < l.to; i++ {
		w := s.words[i]
		text := s.Parts[w.part].Text
		from, to := w.from, len(text)
		if i+1 < len(s.words) && s.words[i+1].part == w.part {
			to = s.words[i+1].from
		}
		if w.opensLine {
			start := 0
			if i > 0 && s.words[i-1].part == w.part {
				start = s.words[i-1].to
			}
			from = start + strings.LastIndexByte(text[start:from], '\n') + 1
		}
		spelling, _, _ := strings.Cut(text[from:to], "\n")
		all = append(all, strings.Join(strings.Fields(spelling), ""))
	}
	return all
}

func (s *side) wordsIn(lines line) line {
	return line{s.lines[lines.from].from, s.lines[lines.to].from}
}

// A hunk is the items of two lists that take each other's place.
type hunk struct{ old, new line }

func hunks(before, after []string) (all []hunk) {
	text := func(items []string) string { return strings.Join(append(slices.Clone(items), ""), "\n") }
	var h hunk
	for _, l := range append(prompts.Lines(text(before), text(after)), prompts.Line{Op: prompts.Same}) {
		switch l.Op {
		case prompts.Removed:
			h.old.to++
		case prompts.Added:
			h.new.to++
		case prompts.Same:
			if h.old.from < h.old.to || h.new.from < h.new.to {
				all = append(all, h)
			}
			h = hunk{line{l.Old, l.Old}, line{l.New, l.New}}
		}
	}
	return all
}

// addHunk takes the words of some lines that differ.
func (c *Change) addHunk(before, after line) {
	for _, h := range hunks(c.before.spellings(before), c.after.spellings(after)) {
		removed := line{before.from + h.old.from, before.from + h.old.to}
		added := line{after.from + h.new.from, after.from + h.new.to}
		c.addWords(c.after, added, c.before, removed, before)
		c.addWords(c.before, removed, c.after, added, after)
	}
}

// addWords takes words of one side, which stand in the place of some of the
// other's. Those lie in its changed lines.
func (c *Change) addWords(own *side, changed line, other *side, place, lines line) {
	if changed.from == changed.to {
		return
	}
	first := own.lineAt(changed.from)
	e := edit{own: own, onLine: changed.to <= first.to && lines.from < lines.to && (changed != first || place.from < place.to)}
	for i := place.from; i < place.to; i++ {
		e.near = append(e.near, i)
	}
	if e.near == nil {
		inPart := func(i int) bool {
			return i >= 0 && i < len(own.words) && own.words[i].part == own.words[changed.from].part
		}
		if inPart(changed.from-1) && place.from > 0 && (!e.onLine || changed.from > first.from) {
			e.near = append(e.near, place.from-1)
		}
		if inPart(changed.to) && place.to < len(other.words) && (!e.onLine || changed.to < first.to) {
			e.near = append(e.near, place.to)
		}
	}
	for e.at = changed.from; e.at < changed.to; e.at++ {
		if e.at == changed.from || own.words[e.at].opensLine {
			e.repeated = own.isRepeated(e.at)
		}
		c.edits = append(c.edits, e)
	}
}

func (s *side) sent(m Map, at int) bool {
	return m.holds(s.Parts[s.words[at].part].Name, s.words[at].from)
}

// Unsent returns the changed lines that some trials of each version do not
// show to have been tested. New text must have been sent, and so must old text
// before it was taken out.
func (c *Change) Unsent(before, after Map) (unsent []Unsent) {
	for _, e := range c.edits {
		removed := e.own == c.before
		own, other, others := after, c.before, before
		if removed {
			own, other, others = before, c.after, after
		}
		near := 0
		for _, at := range e.near {
			near += count(other.sent(others, at))
		}
		shown := e.own.sent(own, e.at) && (!e.repeated || near > 0 || len(e.near) == 0)
		// A line that is sent without some words tests their removal, unless it may be another line.
		if removed && e.onLine && near > 0 && near == len(e.near) && !other.isRepeated(e.near[0]) {
			shown = true
		}
		if shown {
			continue
		}
		if u := e.describe(removed); !slices.Contains(unsent, u) {
			unsent = append(unsent, u)
		}
	}
	return unsent
}

func (s *side) isRepeated(at int) bool {
	return s.uses[strings.Join(s.spellings(s.lineAt(at)), " ")] > 1
}

func (e edit) describe(removed bool) Unsent {
	w := e.own.words[e.at]
	part := e.own.Parts[w.part]
	text, _, _ := strings.Cut(part.Text[strings.LastIndexByte(part.Text[:w.from], '\n')+1:], "\n")
	return Unsent{Part: part.Name, Line: strings.TrimSpace(text), Removed: removed}
}
