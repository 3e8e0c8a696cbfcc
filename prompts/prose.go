package prompts

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/promptopt/promptopt/internal/words"
)

// A need is what a string must look like to count as text for a model, given
// where it stands. Later ones ask for more.
type need int

const (
	// anyWord is for a string under a name such as "instructions".
	anyWord need = iota
	// phrase is two words, and clause three; one will do before a full stop or a colon.
	phrase
	clause
	// sentence is for a string that may as well be a setting, or go to an unknown function.
	sentence
	// selector is for what may pick a prompt, as in load_prompt("Reviewer"). It must
	// be a sentence even if a region is put around nothing else.
	selector
	// alone is for what is a prompt only if a region is put around nothing else, such as a docstring.
	alone
	never
)

var shapes = sync.OnceValue(func() (s struct{ machine, path, word, nameWord *regexp.Regexp }) {
	s.machine = regexp.MustCompile(`^(?:(?:\.{1,2}/|~/|\w+://|[A-Z]:\\|\^|\(\?).*|/.*[./]\w+|.*/[^/]*\w\.\w{1,4}|[a-z\d-]+(?: [a-z\d-]+)? --?[a-z].*[^.])$|` +
		`^(?:SELECT\s(?s:.*)\sFROM|INSERT INTO|DELETE FROM|CREATE TABLE|UPDATE \w+ SET)\s`)
	s.path = regexp.MustCompile(`^[/\\.~]|\.\w{1,5}$`)
	s.word = regexp.MustCompile(`\pL[\pL\pM]|\p{Han}`)
	s.nameWord = regexp.MustCompile(`\p{Lu}+\p{Ll}*|[\p{Ll}\p{Lo}]+`)
	return s
})

// allows reports that text looks enough like prose.
func (n need) allows(text string) bool {
	text = strings.TrimSpace(text)
	if n >= alone || !shapes().word.MatchString(text) {
		return false
	}
	count := words.Count(text)
	spaced := strings.ContainsFunc(text, unicode.IsSpace)
	unspaced := strings.ContainsFunc(text, words.Unspaced)
	body := strings.TrimRightFunc(text, func(r rune) bool { return unicode.In(r, unicode.Pe, unicode.Pf, unicode.Quotation_Mark) || r == '*' })
	punctuated := body != strings.TrimRightFunc(body, func(r rune) bool { return unicode.Is(unicode.Terminal_Punctuation, r) })
	switch {
	case !punctuated && (n.onlyNames(text) || shapes().machine.MatchString(text)):
		return false
	case n == anyWord:
		return spaced || unspaced || punctuated || text != strings.ToLower(text)
	case n == phrase:
		return punctuated || spaced || unspaced && count > 1
	case n == clause:
		return punctuated || count > 2 || strings.HasPrefix(text, "#")
	}
	return punctuated && count > 1 || count >= 8 || count > 2 && strings.Contains(text, "\n")
}

// onlyNames reports a text of nothing but paths and identifiers. In a language
// without spaces, a slash may as well stand in a sentence.
func (n need) onlyNames(text string) bool {
	return !slices.ContainsFunc(strings.Fields(text), func(piece string) bool {
		if !strings.ContainsAny(piece, `/\_.`) {
			return true
		}
		return strings.ContainsFunc(piece, words.Unspaced) &&
			(strings.ContainsAny(piece, "，、。：；") || n == anyWord && !shapes().path.MatchString(piece))
	})
}

// needFor returns what a string needs that a variable, argument or field of this name holds.
func needFor(name string) need {
	parts := nameWords(name)
	if len(parts) == 0 {
		return phrase
	}
	last := parts[len(parts)-1]
	switch {
	case among(last, "model help url uri endpoint key token secret password id regex regexp pattern glob "+
		"sep separator delimiter marker sentinel stop sql cmd encoding license version author"):
		return alone
	case among(last, "role name type kind mode status state level tag label title provider command tool env header format method choice option sequence hint "+
		"path file filename dir folder"):
		return sentence
	case namesPrompt(name):
		return anyWord
	case slices.ContainsFunc(parts, func(w string) bool { return among(w, "err error exception log warning") }) && among(last, "msg message text"), name == "__doc__":
		return alone
	case among(last, "content description text rule goal backstory persona"):
		return anyWord
	}
	return phrase
}

func namesPrompt(name string) bool {
	return slices.ContainsFunc(nameWords(name), func(w string) bool { return among(w, "prompt system instruction") })
}

// nameWords returns the words of a name in any case style, in lower case.
func nameWords(name string) []string {
	parts := shapes().nameWord.FindAllString(name, -1)
	for i := range parts {
		parts[i] = strings.ToLower(parts[i])
	}
	return parts
}

// among reports that a list has a word, or its singular.
func among(word, list string) bool {
	return oneOf(word, list) || oneOf(strings.TrimSuffix(word, "s"), list)
}

// oneOf reports that word is in a list of words that spaces separate.
func oneOf(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
