package coverage

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/promptopt/promptopt/prompts"
)

// A word is a run of letters and digits, or one letter of a script that has no
// spaces. Texts are compared by their words, so that wrapping, indentation and
// quoting make no difference.
type word struct {
	hash     uint64
	from, to int
	// opensLine reports that no word stands before it on its line.
	opensLine bool
}

func scan(text string) iter.Seq[word] {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a
	return func(yield func(word) bool) {
		w, inWord, alone := word{opensLine: true}, false, false
		for at := 0; at < len(text); {
			r, size := decode(text[at:])
			letter := unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
			spaceless := r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
			if inWord && (!letter || spaceless || alone) {
				if !yield(w) {
					return
				}
				w.opensLine, inWord = false, false
			}
			if letter && !inWord {
				w.hash, w.from, inWord, alone = offset, at, true, spaceless
			}
			if at += size; letter {
				w.hash, w.to = (w.hash^uint64(r))*prime, at //nolint:gosec // no rune is negative
			}
			w.opensLine = w.opensLine || r == '\n'
		}
		if inWord {
			yield(w)
		}
	}
}

// decode reads JSON's escapes too, since a prompt may be a JSON file, or be quoted in one.
func decode(text string) (r rune, size int) {
	if text[0] == '\\' && len(text) > 1 && strings.IndexByte("nrtu", text[1]) >= 0 {
		if r, _, rest, err := strconv.UnquoteChar(text, 0); err == nil {
			return r, len(text) - len(rest)
		}
	}
	return utf8.DecodeRuneInString(text)
}

// stopAfter returns the mark that ends a sentence with the word, or 0.
func stopAfter(text string, w word) rune {
	if r, _ := utf8.DecodeRuneInString(text[w.to:]); strings.ContainsRune(".!?:。！？：", r) {
		return r
	}
	return 0
}

// A promptWord is a word of a part. A piece is a line's words, up to any syntax.
type promptWord struct {
	word
	part int
	// syntax marks what an agent may fill in or take out: placeholders, comments,
	// headings, tags and the keys of data. It counts as sent with the text around it.
	syntax, heading         bool
	opensPiece, closesPiece bool
}

var patterns = sync.OnceValue(func() (p struct{ aside, heading, dataName, frontMatter, key, quoted *regexp.Regexp }) {
	p.aside = regexp.MustCompile(`(?s:<!--.*?-->)|(?:^|\s)@\S+|</[\w-]+>`)
	p.heading = regexp.MustCompile(`(?m)^[ \t]*(?:#{1,6} .*|\[[\w. -]+\]|<[\w-]+>|[=-]{2,} .* [=-]{2,})$`)
	p.dataName = regexp.MustCompile(`(?i)^[^#]*\.(?:json|ya?ml|toml)(?:\.\w+)?$`)
	p.frontMatter = regexp.MustCompile(`(?s)^(?:---\n.*?\n---|\+\+\+\n.*?\n\+\+\+)`)
	// A key takes its value along if that is a setting, which has no space.
	p.key = regexp.MustCompile(`(?m)(?:"[\w.-]+"\s*:|^[ \t-]*[\w.-]+ *[:=])(?: *"[!#-~]*"| *[\w./-]+ *(?:[,}]|$))?`)
	p.quoted = regexp.MustCompile("'[^'\n]*'|\"[^\"\n]*\"|`[^`$]*[`$]")
	return p
})

// syntaxOf marks the bytes of a part that are syntax, and those among them that are headings.
func syntaxOf(part prompts.Part) (syntax, heading []bool) {
	text, p := part.Text, patterns()
	syntax, heading = make([]bool, len(text)), make([]bool, len(text))
	set := func(marks []bool, from, to int, value bool) {
		for i := from; i < to; i++ {
			marks[i] = value
		}
	}
	at, literals := 0, prompts.Literals(text)
	for i, placeholder := range prompts.Placeholders(text) {
		at += len(literals[i])
		set(syntax, at, at+len(placeholder), true)
		for _, m := range p.quoted.FindAllStringIndex(placeholder, -1) {
			// A sentence in an expression is sent, or not, as any other.
			set(syntax, at+m[0], at+m[1], len(strings.Fields(placeholder[m[0]:m[1]])) < 3)
		}
		at += len(placeholder)
	}
	data := p.frontMatter.FindString(text)
	if p.dataName.MatchString(part.Name) {
		data = text
	}
	for _, m := range append(p.aside.FindAllStringIndex(text, -1), p.key.FindAllStringIndex(data, -1)...) {
		set(syntax, m[0], m[1], true)
	}
	for _, m := range p.heading.FindAllStringIndex(text, -1) {
		set(syntax, m[0], m[1], true)
		set(heading, m[0], m[1], true)
	}
	return syntax, heading
}

func wordsOf(part prompts.Part, index int) []promptWord {
	syntax, heading := syntaxOf(part)
	var all []promptWord
	for w := range scan(part.Text) {
		// A word that touches a placeholder, as in "{n}px", is sent as a part of another.
		touches := w.from > 0 && syntax[w.from-1] && part.Text[w.from-1] == '}' || w.to < len(syntax) && syntax[w.to] && strings.IndexByte("{$%", part.Text[w.to]) >= 0
		all = append(all, promptWord{word: w, part: index, syntax: syntax[w.from] || touches && w.to-w.from < 4, heading: heading[w.from]})
	}
	apart := func(i int) bool { // from the word before
		return i == 0 || i == len(all) || all[i].opensLine || all[i].syntax || all[i-1].syntax || syntax[all[i].from-1] || syntax[(all[i-1].to+all[i].from)/2]
	}
	phrases := false
	for i := range all {
		w := &all[i]
		w.opensPiece, w.closesPiece = !w.syntax && apart(i), !w.syntax && apart(i+1)
		phrases = phrases || w.opensPiece && !w.closesPiece
	}
	// One word beside a placeholder is too little to find, so the part's phrases speak for it.
	for i := range all {
		ownLine := all[i].opensLine && (i+1 == len(all) || all[i+1].opensLine)
		all[i].syntax = all[i].syntax || phrases && all[i].opensPiece && all[i].closesPiece && !ownLine
	}
	return all
}

func hasText(words []promptWord) bool {
	for _, w := range words {
		if !w.syntax {
			return true
		}
	}
	return false
}
