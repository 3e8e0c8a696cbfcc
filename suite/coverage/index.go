// Package coverage tells which of a prompt's text reached the model, and
// whether that includes all that a change touched.
package coverage

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A stretch this long is the prompt's wherever it is cut. A shorter one must be a whole piece.
const longWords, longBytes = 5, 20

// An Index finds a version's text in requests. It is safe for concurrent use.
type Index struct {
	version prompts.Version
	words   []promptWord
	// starts has the first word of each part, and then the number of words.
	starts []int
	places map[uint64][]int

	mu   sync.Mutex
	seed maphash.Seed
	// known holds what Find returned, since every request repeats the prompt.
	known map[uint64][]Match
}

// A Match is some consecutive words of an index's version.
type Match struct{ from, to int }

// NewIndex returns the index of a version.
func NewIndex(v prompts.Version) *Index {
	x := &Index{version: v, starts: []int{0}, places: map[uint64][]int{}, seed: maphash.MakeSeed(), known: map[uint64][]Match{}}
	for i, part := range v.Parts {
		x.words = append(x.words, wordsOf(part, i)...)
		x.starts = append(x.starts, len(x.words))
	}
	for i, w := range x.words {
		x.places[w.hash] = append(x.places[w.hash], i)
	}
	return x
}

// Find returns the version's text that one string of a request holds. Each word
// of the string stands for the place that matches best, so that to send a part
// is not to send those that are like it.
func (x *Index) Find(text string) []Match {
	const mostKnown = 512
	key := maphash.String(x.seed, text)
	x.mu.Lock()
	found, known := x.known[key]
	x.mu.Unlock()
	if known {
		return found
	}
	found = (&search{Index: x, text: text, sent: slices.Collect(scan(text))}).run()
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.known) == mostKnown {
		clear(x.known)
	}
	x.known[key] = found
	return found
}

// A search is one call of Find.
type search struct {
	*Index
	text string
	sent []word
}

func (s *search) run() (found []Match) {
	var tied [][]Match
	keep := func(best []Match) {
		if len(best) == 1 {
			found = append(found, best[0])
		} else {
			tied = append(tied, best)
		}
	}
	// A lone word counts where it opens a line or stands beside other text of the prompt.
	var lone []Match
	for at, lastEnd := 0, -1; at < len(s.sent); {
		best := s.best(at)
		switch {
		case len(best) == 0:
			at, lone = at+1, nil
		case best[0].to-best[0].from == 1 && at != lastEnd && !s.standsOut(at, best[0].from):
			at, lone = at+1, best
		default:
			if lone != nil {
				keep(lone)
			}
			keep(best)
			at += best[0].to - best[0].from
			lastEnd, lone = at, nil
		}
	}
	sure := slices.Clip(found)
	for _, group := range tied {
		found = append(found, s.nearest(group, sure)...)
	}
	return found
}

func (s *search) standsOut(at, place int) bool {
	endsLine := at+1 == len(s.sent) || s.sent[at+1].opensLine
	w := s.words[place]
	goesOn := place+1 < s.starts[w.part+1] && !s.words[place+1].opensLine
	return s.sent[at].opensLine && (endsLine || goesOn)
}

// best returns the places that match best from a word of the string on. All have one length.
func (s *search) best(at int) (best []Match) {
	var top [3]int
	for _, place := range s.places[s.sent[at].hash] {
		m, ok := s.matchAt(at, place)
		if !ok {
			continue
		}
		part, size := s.words[place].part, m.to-m.from
		rank := [3]int{count(size > 1 && s.words[m.to-1].closesPiece), size, count(m == Match{s.starts[part], s.starts[part+1]})}
		if order := slices.Compare(rank[:], top[:]); order > 0 {
			top, best = rank, append(best[:0], m)
		} else if order == 0 {
			best = append(best, m)
		}
	}
	return best
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// matchAt ends a match with a piece where it can, since the next words may agree by chance.
func (s *search) matchAt(at, place int) (Match, bool) {
	end, n, whole := s.starts[s.words[place].part+1], 0, 0
	for ; place+n < end && at+n < len(s.sent) && s.words[place+n].hash == s.sent[at+n].hash; n++ {
		if s.words[place+n].closesPiece {
			whole = n + 1
		}
	}
	n = cmp.Or(whole, n)
	m := Match{place, place + n}
	first, last := s.words[m.from], s.words[m.to-1]
	if n >= longWords && last.to-first.from >= longBytes {
		return m, true
	}
	if whole == 0 || !first.opensPiece && !first.syntax {
		return m, false
	}
	stop := stopAfter(s.version.Parts[last.part].Text, last.word)
	return m, stop == 0 || stop == stopAfter(s.text, s.sent[at+n-1])
}

// nearest chooses among places with the same words: those closest to text that was surely sent.
func (x *Index) nearest(group, sure []Match) (nearest []Match) {
	least := math.MaxInt
	for _, m := range group {
		distance := math.MaxInt
		for _, other := range sure {
			if x.words[other.from].part == x.words[m.from].part {
				distance = min(distance, max(other.from-m.to, m.from-other.to, 0))
			}
		}
		if distance < least {
			least, nearest = distance, nil
		}
		if distance == least {
			nearest = append(nearest, m)
		}
	}
	return nearest
}

// Sent returns the parts that some matches touch, and what they leave out of those.
func (x *Index) Sent(matches iter.Seq[Match]) (parts []string, gaps []suite.Span) {
	found := make([]bool, len(x.words))
	for m := range matches {
		for i := m.from; i < m.to; i++ {
			found[i] = true
		}
	}
	for p, part := range x.version.Parts {
		words, sent := x.words[x.starts[p]:x.starts[p+1]], found[x.starts[p]:x.starts[p+1]]
		if !slices.Contains(sent, true) {
			continue
		}
		parts = append(parts, part.Name)
		open := false
		for i, w := range words {
			switch {
			case sent[i] || w.syntax && sentAround(words, sent, i):
				open = false
			case open:
				gaps[len(gaps)-1].To = w.to
			default:
				gaps, open = append(gaps, suite.Span{Part: part.Name, From: w.from, To: w.to}), true
			}
		}
	}
	return parts, gaps
}

// sentAround reports that the text that some syntax belongs to was sent: that
// on its line or else the nearest, which for a heading is the text below.
func sentAround(words []promptWord, sent []bool, i int) bool {
	before, after := i, i
	beforeOnLine, afterOnLine := true, true
	for ; before >= 0 && words[before].syntax; before-- {
		beforeOnLine = beforeOnLine && !words[before].opensLine
	}
	for after++; after < len(words); after++ {
		afterOnLine = afterOnLine && !words[after].opensLine
		if !words[after].syntax {
			break
		}
	}
	hasBefore, hasAfter := before >= 0, after < len(words)
	beforeOnLine, afterOnLine = beforeOnLine && hasBefore, afterOnLine && hasAfter
	switch {
	case beforeOnLine || afterOnLine:
		return beforeOnLine && sent[before] || afterOnLine && sent[after]
	case words[i].heading && hasAfter:
		return sent[after]
	}
	return hasBefore && sent[before] || hasAfter && sent[after] || !hasBefore && !hasAfter
}
