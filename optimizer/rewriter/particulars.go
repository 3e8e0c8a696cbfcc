package rewriter

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

// phraseWords in a row make a copied phrase. Shorter runs are ordinary speech.
const phraseWords = 6

var (
	// A token is a word, a path or an identifier, without the punctuation around it.
	token = regexp.MustCompile(`[\pL\pN_]+(?:[./-][\pL\pN_]+)*`)
	// fileName matches a name with an extension, but not "e.g" or "1.5".
	fileName = regexp.MustCompile(`[\pL\pN_]{2}\.\pL[\pL\pN]{0,4}$`)
	// identifier matches snake_case, camelCase and long numbers.
	identifier = regexp.MustCompile(`\pL_\pL|\p{Ll}{2}\p{Lu}\p{Ll}|\pN{4}`)
)

// particular returns something that the added text copies from the target's
// input or transcripts, if it does. What the prompt says already, or the eval's
// description asks for, is no particular.
func (b Brief) particular(added string) string {
	trials := slices.Concat(b.Failing, b.Passing)
	for _, n := range b.Earlier {
		if n.Example != nil && n.Broke == nil {
			trials = append(trials, *n.Example)
		}
	}
	said := inputs(trials)
	input, shown, tools := wordsOf(said...), wordsOf(texts(trials)...), wordsOf(toolNames(trials)...)
	open, wants := wordsOf(b.Base.Text(), b.Target.Description), wordsOf(b.Target.Wants...)

	id, _, _ := strings.Cut(b.Target.ID, "@")
	if strings.ContainsAny(id, "-_:/") && wordsOf(added).has(id) && !open.has(id) && !tools.has(id) && !wants.has(id) {
		return id
	}
	tokens := token.FindAllString(added, -1)
	for _, t := range tokens {
		file := fileName.MatchString(t)
		switch {
		case open.has(t) || tools.has(t):
		case input.has(t) && (file || identifier.MatchString(t) && !wants.has(t)), file && shown.has(t) && !wants.has(t):
			return t
		}
	}
	for i := range len(tokens) - phraseWords + 1 {
		if phrase := strings.Join(tokens[i:i+phraseWords], " "); shown.has(phrase) && !open.has(phrase) && !wants.has(phrase) {
			return phrase
		}
	}
	// A shorter input counts when the edit quotes all of it.
	for _, quoted := range quotation.FindAllStringSubmatch(added, -1) {
		q := wordsOf(quoted[1])
		if strings.ContainsFunc(strings.TrimSpace(quoted[1]), unicode.IsSpace) && !open.has(quoted[1]) &&
			slices.ContainsFunc(said, func(s string) bool { return wordsOf(s) == q }) {
			return quoted[1]
		}
	}
	return ""
}

var quotation = regexp.MustCompile(`["“']([^"“”'\n]+)["”']`)

// words is some text as lower-case tokens, each between spaces. Paths are split
// at their slashes, so that a file's name matches with or without its folder.
type words string

func wordsOf(texts ...string) words {
	joined := strings.ReplaceAll(strings.ToLower(strings.Join(texts, "\n")), "/", " ")
	return words(" " + strings.Join(token.FindAllString(joined, -1), " ") + " ")
}

func (w words) has(text string) bool { return strings.Contains(string(w), string(wordsOf(text))) }

func texts(trials []suite.Result) []string {
	var all []string
	for _, t := range trials {
		for _, m := range t.Transcript.Messages {
			if m.Role != llm.System {
				all = append(all, m.Content)
			}
			for _, c := range m.Calls {
				all = append(all, c.Args)
			}
		}
		for _, f := range t.Transcript.Files {
			all = append(all, f.Path)
		}
	}
	return all
}

func toolNames(trials []suite.Result) []string {
	var names []string
	for _, t := range trials {
		for _, c := range t.Transcript.Calls() {
			names = append(names, c.Name)
		}
	}
	return names
}
