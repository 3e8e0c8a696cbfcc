package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Other programs shorten what they print, so a piece of a secret is redacted too.
const (
	// minPiece is the length in bytes of the shortest piece, which fills a uint64.
	minPiece = 8
	// minSurePiece is that of the shortest piece that is itself a credential.
	minSurePiece = 16
	// minRandom is how many bytes of a piece must be from a secret's random part,
	// since a prefix such as "sk-proj-" is no secret.
	minRandom = 3
)

// An index finds known secrets and their pieces in one pass over a text.
type index struct {
	short  []*form
	pieces map[uint64][]place
	// filter has a bit set for each piece, which spares most bytes a look in the map.
	filter [1 << 10]uint64
}

// A form is one way in which a secret may be written.
type form struct {
	name, text string
	// random[i] counts the bytes of text[:i] that are in its random parts.
	random []int
}

type place struct {
	*form
	offset int
}

func newIndex(secrets []secret) *index {
	x := &index{pieces: map[uint64][]place{}}
	seen := map[string]bool{"": true}
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b secret) int { return cmp.Compare(a.name, b.name) }) {
		for _, text := range spellings(s.value) {
			if !seen[text] {
				seen[text] = true
				x.add(&form{s.name, text, countRandom(text)})
			}
		}
	}
	return x
}

func (x *index) add(f *form) {
	if len(f.text) < minPiece {
		x.short = append(x.short, f)
		return
	}
	var piece uint64
	for i := range len(f.text) {
		piece = piece<<8 | uint64(f.text[i])
		if i+1 >= minPiece {
			word, bit := filterBit(piece)
			x.filter[word] |= bit
			x.pieces[piece] = append(x.pieces[piece], place{f, i + 1 - minPiece})
		}
	}
}

// filterBit is Fibonacci hashing to 16 bits.
func filterBit(piece uint64) (word, bit uint64) {
	hash := piece * 0x9E3779B97F4A7C15 >> 48
	return hash / 64, 1 << (hash % 64)
}

var escapeSequence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[0-9A-F]{2}|\\+(u[0-9a-f]{4}|[nrt])`) })

// countRandom takes no escape for random: "%2F127" is no part of a key.
func countRandom(text string) []int {
	if strings.ContainsAny(text, `%\`) {
		text = escapeSequence().ReplaceAllStringFunc(text, func(escape string) string { return strings.Repeat(" ", len(escape)) })
	}
	counts := make([]int, len(text)+1)
	for start, end := range randomParts(text) {
		for i := start; i < end; i++ {
			counts[i+1] = 1
		}
	}
	for i := range len(text) {
		counts[i+1] += counts[i]
	}
	return counts
}

// find returns matches that are sorted and apart.
func (x *index) find(s string, credentialsOnly bool) (matches []Match) {
	for _, f := range x.short {
		for start := range occurrences(s, f.text) {
			matches = append(matches, Match{start, start + len(f.text), f.name})
		}
	}
	if len(x.pieces) == 0 {
		return merge(matches)
	}
	var piece uint64
	covered := 0
	for i := range len(s) {
		piece = piece<<8 | uint64(s[i])
		if word, bit := filterBit(piece); x.filter[word]&bit == 0 || i < covered || i+1 < minPiece {
			continue
		}
		for _, p := range x.pieces[piece] {
			if m, ok := p.match(s, i+1-minPiece, credentialsOnly); ok {
				matches = append(matches, m)
				covered = max(covered, m.End)
			}
		}
	}
	return merge(matches)
}

// match grows the piece at s[at:] as far as s agrees with the form, and reports
// whether that much gives the secret away.
func (p place) match(s string, at int, credentialsOnly bool) (Match, bool) {
	shift := at - p.offset
	from, to := p.offset, p.offset+minPiece
	for from > 0 && from+shift > 0 && p.text[from-1] == s[from+shift-1] {
		from--
	}
	for to < len(p.text) && to+shift < len(s) && p.text[to] == s[to+shift] {
		to++
	}
	if piece := p.text[from:to]; len(piece) < len(p.text) {
		from = to - len(strings.TrimLeft(piece, " \n"))
		to = from + len(strings.TrimRight(p.text[from:to], " \n"))
	}
	m := Match{from + shift, to + shift, p.name}
	switch random := p.random[to] - p.random[from]; {
	case to-from == len(p.text):
		return m, true
	case from == to || strings.Trim(p.text[from:to], p.text[from:from+1]) == "": // padding, or a row of zeros
		return m, false
	case credentialsOnly:
		return m, random >= minSurePiece
	default:
		return m, random >= minRandom || p.random[len(p.text)] < minGenerated && besideCut(s[:m.Start], s[m.End:])
	}
}

// besideCut reports whether an ellipsis touches what stands between two texts.
// Only then are some of a secret's plain words taken for a piece of it.
func besideCut(before, after string) bool {
	before, after = strings.TrimSuffix(before, "]"), strings.TrimPrefix(after, "[")
	return strings.HasSuffix(before, "...") || strings.HasSuffix(before, "…") || strings.HasPrefix(after, "...") || strings.HasPrefix(after, "…")
}

func spellings(secret string) []string {
	inJSON := jsonEscape(secret, false)
	return []string{
		secret,
		inJSON, jsonEscape(secret, true), strings.ReplaceAll(inJSON, "/", `\/`),
		jsonEscape(inJSON, false), // a call's arguments are JSON inside JSON
		url.QueryEscape(secret), url.PathEscape(secret),
		strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
	}
}

func jsonEscape(s string, html bool) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(html)
	_ = enc.Encode(s) // a string always encodes
	return string(buf.Bytes()[1 : buf.Len()-len("\"\n")])
}
