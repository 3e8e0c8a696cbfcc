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
	// identifier matches snake_case, camelCase, numbered names, long numbers and deep paths.
	identifier = regexp.MustCompile(`\pL_\pL|^\p{Ll}{2,}\p{Lu}\p{Ll}|\pL-\pL+-\pN|\pN{3}|/.+/`)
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
	given, made := texts(trials)
	input, shown, tools := wordsOf(said...), wordsOf(given...), wordsOf(toolNames(trials)...)
	anywhere := shown + wordsOf(made...)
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
		case input.has(t) && (file || identifier.MatchString(t) && !wants.has(t)), file && anywhere.has(t) && !wants.has(t) && !conventional.has(t):
			return t
		}
	}
	for i := range len(tokens) - phraseWords + 1 {
		if phrase := strings.Join(tokens[i:i+phraseWords], " "); shown.has(phrase) && !open.has(phrase) && !wants.has(phrase) {
			return phrase
		}
	}
	// A shorter input counts when the edit has all of it, letter for letter or in quotation marks.
	for _, s := range said {
		s = strings.TrimFunc(s, func(r rune) bool { return !unicode.IsLetter(r) })
		if len(s) > 20 && strings.Contains(added, s) && !open.has(s) {
			return s
		}
	}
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

// conventional names are those of any project, and no particular of one eval.
const conventional words = " package.json go.mod pyproject.toml requirements.txt cargo.toml pom.xml readme.md agents.md node.js "

// words is some text as lower-case tokens, each between spaces. Paths are split
// at their slashes, so that a file's name matches with or without its folder.
type words string

func wordsOf(texts ...string) words {
	joined := strings.ReplaceAll(strings.ToLower(strings.Join(texts, "\n")), "/", " ")
	return words(" " + strings.Join(token.FindAllString(joined, -1), " ") + " ")
}

func (w words) has(text string) bool { return strings.Contains(string(w), string(wordsOf(text))) }

// texts returns what the agent was given in some trials, and what it or a test
// made of that. A phrase in the latter is no particular: it may well name the behaviour.
func texts(trials []suite.Result) (given, made []string) {
	for _, t := range trials {
		made = append(made, t.Transcript.Output)
		for _, m := range t.Transcript.Messages {
			if m.Role == llm.User || m.Role == llm.ToolRole {
				given = append(given, m.Content)
			}
			for _, c := range m.Calls {
				made = append(made, c.Args)
			}
		}
		for _, f := range t.Transcript.Files {
			made = append(made, f.Path)
		}
	}
	return given, made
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
