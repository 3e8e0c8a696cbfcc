package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Marking is a source file with regions around some of its strings.
type Marking struct {
	// Before and After differ only by the markers' lines.
	Before, After []byte
	// Regions has, for each string, its region's name, or "" if it cannot have one.
	Regions []string
}

// Mark puts regions around unmarked candidates of one file, without writing it.
// Each is named after its function or constant. A string gets none if that would
// make code editable too, or if no comment can stand beside it.
func Mark(root, name string, wanted []Candidate) (m Marking, err error) {
	f, err := readFile(root, name)
	if err != nil {
		return m, err
	}
	lang := languageOf(strings.ToLower(path.Ext(name)))
	if lang == nil {
		return m, fmt.Errorf("%s is not source code", name)
	}
	_, code := f.code(lang)
	k := placer{file: f, tree: code, wanted: wanted}
	names, marked := Regions(f.text), f
	m.Regions = make([]string, len(wanted))
	spans := k.spans()
	for i := range spans {
		spans[i].name = unusedName(spans[i].owner, names)
		names = append(names, spans[i].name)
	}
	for _, s := range slices.Backward(spans) {
		marked.text = k.surround(marked.text, s)
		for i, c := range wanted {
			if s.holds(c.start) {
				m.Regions[i] = s.name
			}
		}
	}
	var beforeErr, afterErr error
	m.Before, beforeErr = f.bytes()
	m.After, afterErr = marked.bytes()
	return m, errors.Join(beforeErr, afterErr)
}

// A span is the whole lines that a region would hold.
type span struct {
	start, end  int
	owner, name string
	// last is the start of the lines of its last string, whose indent the closing marker has.
	last int
}

func (s span) holds(offset int) bool { return s.start <= offset && offset < s.end }

// A placer chooses the regions of a file.
type placer struct {
	file   file
	tree   tree
	wanted []Candidate
}

// spans gives the strings of one function one region, unless other text stands between them.
func (k placer) spans() (spans []span) {
	for _, n := range k.tree.strings {
		start := n.chain[0].start + len(n.chain[0].opener)
		i := slices.IndexFunc(k.wanted, func(c Candidate) bool { return c.start == start })
		if i < 0 {
			continue
		}
		s := k.linesAround(n)
		s.owner = k.wanted[i].Owner
		if last := len(spans) - 1; last >= 0 {
			both, overlap := span{start: spans[last].start, end: s.end, last: s.last, owner: spans[last].owner}, s.start < spans[last].end
			if (overlap || s.owner == both.owner) && k.fits(both, overlap) {
				spans[last] = both
				continue
			}
			if overlap {
				continue
			}
		}
		if k.fits(s, true) {
			spans = append(spans, s)
		}
	}
	return spans
}

var markPatterns = sync.OnceValue(func() (p struct{ directive, tag, unfit *regexp.Regexp }) {
	p.directive = regexp.MustCompile(`^\s*(?://|/\*|#).*(?:-next\b|@ts-|-ignore\b|\bignore next\b|nolint|lint:|noinspection)|^\s*//go:`)
	p.tag = regexp.MustCompile(`(?m)(?:^|[(=>]|return)\s*</?[A-Za-z][\w.]*[\s>]`)
	p.unfit = regexp.MustCompile(`[^\pL\d_]+`)
	return p
})

// linesAround keeps a comment that speaks of the next line, such as @ts-expect-error, beside that line.
func (k placer) linesAround(n *node) span {
	breaks, src := k.tree.breaks, k.tree.src
	first, _ := slices.BinarySearch(breaks, n.chain[0].start+1)
	first--
	for first > 0 && markPatterns().directive.MatchString(src[breaks[first-1]:breaks[first]]) {
		first--
	}
	s := span{start: breaks[first], last: breaks[first], end: len(src)}
	if last, _ := slices.BinarySearch(breaks, n.chain[len(n.chain)-1].end); last < len(breaks) {
		s.end = breaks[last]
	}
	return s
}

// fits reads a span as a region. Its parts must be the wanted strings in it and, if
// the span cannot be narrower, sentences beside them, as in the other arm of a choice.
func (k placer) fits(s span, narrowest bool) bool {
	if k.inRegion(s) || k.mayBeMarkup(s) {
		return false
	}
	slots, err := literalsIn(k.file, s.start, s.end, "", k.tree.language)
	missing := 0
	for _, c := range k.wanted {
		if s.holds(c.start) {
			missing++
		}
	}
	for _, sl := range slots {
		switch {
		case slices.ContainsFunc(k.wanted, func(c Candidate) bool { return c.start == sl.start && c.Text == sl.Text }):
			missing--
		case !narrowest || !sentence.allows(sl.withoutCode(sl.Text)):
			return false
		}
	}
	return err == nil && missing == 0
}

func (k placer) inRegion(s span) bool {
	earlier := marker().FindAllStringSubmatch(k.file.text[:s.start], -1)
	return marker().MatchString(k.file.text[s.start:s.end]) || len(earlier) > 0 && earlier[len(earlier)-1][1] == "begin"
}

// mayBeMarkup reports that a marker could land among JSX's children, where // is text.
// A string there stands in braces, so lines without any lie wholly inside those.
func (k placer) mayBeMarkup(s span) bool {
	if !k.tree.javaScript() || strings.HasSuffix(strings.ToLower(k.file.name), "ts") {
		return false
	}
	return (k.tree.jsx || markPatterns().tag.MatchString(k.withoutStrings(span{end: len(k.file.text)}))) &&
		strings.ContainsAny(strings.ReplaceAll(k.withoutStrings(s), "=>", ""), "{}<>")
}

func (k placer) withoutStrings(s span) string {
	var b strings.Builder
	at := s.start
	for _, n := range k.tree.strings {
		for _, l := range n.chain {
			if l.start >= at && l.end <= s.end && !l.opaque {
				b.WriteString(k.file.text[at:l.start])
				at = l.end
			}
		}
	}
	return b.String() + k.file.text[at:s.end]
}

// surround adds a span's markers to text, which is the file's up to the span's end.
func (k placer) surround(text string, s span) string {
	lines, eol := text[s.start:s.end], k.file.eol()
	comment := func(at int) string {
		return text[at:len(text)-len(strings.TrimLeft(text[at:], " \t"))] + k.tree.comment + " promptopt:"
	}
	closing := comment(s.last) + "end" + eol
	if lineEnd(lines[len(lines)-1:]) == "" {
		closing = eol + comment(s.last) + "end"
	}
	return text[:s.start] + comment(s.start) + "begin " + s.name + eol + lines + closing + text[s.end:]
}

func unusedName(owner string, used []string) string {
	base := cmp.Or(strings.Trim(markPatterns().unfit.ReplaceAllString(owner, "."), "."), "prompt")
	name := base
	for n := 2; slices.Contains(used, name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
