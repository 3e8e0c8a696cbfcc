package prompts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/promptopt/promptopt/internal/words"
)

// braceTag is a tag of Jinja, Nunjucks, Handlebars, Mustache or Go's templates.
// A string in it may hold what would otherwise close it.
const (
	tagString = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
	braceTag  = `(?s:\{\{~?!--.*?--~?\}\}|\{\{~?!.*?\}\}|\{#.*?#\}|\{%(?:` + tagString + `|.)*?%\})|` +
		`\{\{(?:` + tagString + `|[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}\}`
)

// A field is what Python's format or ADK fills in.
const (
	fieldName = `[\pL\pN_][\pL\pM\pN_]*`
	fieldSpec = `:(?:[^\s{}"']|\{\w*\}| [<>^=])(?:[^{}"'\n]|\{\w*\})*`
	field     = `\{(?:` + fieldName + `(?:[ -]` + fieldName + `)*)?(?:\.` + fieldName + `|\[[^\]{}\n]*\]|\([^{}\n]*\))*(?:![rsa])?(?:` + fieldSpec + `)?\}|` +
		`\{\s*(?:artifact\.[^{}\n]+|(?:(?:app|user|temp):)?` + fieldName + `\??)\s*\}`
	percentField = `%(?:\([^()\s]+\)[-+#0]*\d*(?:\.\d+)?[a-z]|(?:\[\d+\]|\d+\$)?[+#]?(?:-\d+|0?\d)?(?:\.\d+)?[sdivqfr]\b)`
)

var syntax = sync.OnceValue(func() (s struct{ placeholder, tag, field, percent, escapedJSON, block, positional *regexp.Regexp }) {
	s.placeholder = regexp.MustCompile(strings.Join([]string{
		`\$\{\{[^{}]*\}\}`,
		`\$\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})+\}`,
		`[\\{]*(?:` + braceTag + `)\}*`, // a backslash or brace beside a tag changes its meaning
		`(?s:<%.*?%>)`,
		field,
		`\$[A-Za-z_]\w*`,
		`%%`, // matched so that %%s is not taken for %s
		percentField,
	}, "|"))
	s.tag = regexp.MustCompile(`^(?:` + braceTag + `)`)
	s.field = regexp.MustCompile(`^(?:` + field + `)`)
	s.percent = regexp.MustCompile(`%%|` + percentField)
	s.escapedJSON = regexp.MustCompile(`^\$?\{\{\s*(?:` + tagString + `)\s*:`)
	s.block = regexp.MustCompile(`^(?:\{%|<%[^=]|\{\{\{\{|\{\{[~-]?\s*(?:[#/^=<]|(?:else|end|if|range|with|define|block|role)\b))`)
	s.positional = regexp.MustCompile(`^(?:\{[}!:.\[]|%[^(\[$]*$)`)
	return s
})

// A placeholder is one piece of template syntax in a text.
type placeholder struct {
	text string
	// lead is the text between it and the one before.
	lead string
}

// placeholders also returns the text after the last one.
func placeholders(text string) (all []placeholder, tail string) {
	for from := 0; ; {
		m := syntax().placeholder.FindStringIndex(text[from:])
		if m == nil {
			return all, text
		}
		start, end := from+m[0], from+m[1]
		if text[start:end] == "%%" || syntax().escapedJSON.MatchString(text[start:end]) {
			from = start + 2
			continue
		}
		all = append(all, placeholder{text: text[start:end], lead: text[:start]})
		text, from = text[end:], 0
	}
}

// Placeholders returns the template syntax in text, in order and with repeats:
// {{x}}, {% x %}, {x}, {}, {x?}, ${x}, $X, %s, <% x %> and the like. JSON
// examples, prices and percentages are not placeholders.
func Placeholders(text string) []string {
	found, _ := placeholders(text)
	texts := make([]string, len(found))
	for i, p := range found {
		texts[i] = p.text
	}
	return texts
}

// SameTemplate returns an error unless after has the template syntax of before.
// A named placeholder may move, or be used once more, between the same block tags.
func SameTemplate(before, after string) error {
	was, now := templateOf(before), templateOf(after)
	for _, p := range was.all {
		if now.uses[p.text] < was.uses[p.text] {
			return fmt.Errorf("it drops the placeholder %.80s", p.text)
		}
	}
	for _, p := range now.all {
		if n := was.uses[p.text]; n == 0 || now.uses[p.text] > n && isOrdered(p.text) {
			return fmt.Errorf("it invents the placeholder %.80s", p.text)
		}
	}
	for i, p := range was.ordered {
		if now.ordered[i].text != p.text || swapped(was.ordered, i, now.ordered[i]) {
			return fmt.Errorf("it changes the order around the placeholder %.80s, whose meaning depends on its place", p.text)
		}
	}
	for _, at := range slices.Concat(was.named, now.named) {
		if now.usesAt[at] < was.usesAt[at] || was.usesAt[at] == 0 && !was.outermost(at) {
			return fmt.Errorf("it takes the placeholder %.80s into or out of a block of the template", at.text)
		}
	}
	for _, opener := range []string{"{{", "{%", "{#", "<%"} {
		escape := opener == "{{" && isFormat(before)
		if !escape && strings.Count(now.plain, opener) > strings.Count(was.plain, opener) {
			return fmt.Errorf("it adds %s, which a template would take for the start of a tag; leave it out", opener)
		}
	}
	return nil
}

type template struct {
	// ordered are the block tags and the placeholders that are filled by position.
	all, ordered []placeholder
	named        []use
	uses         map[string]int
	usesAt       map[use]int
	blocks       int
	// plain is the text around the placeholders.
	plain string
}

// A use is a named placeholder, and the number of block tags before it.
type use struct {
	text   string
	blocks int
}

func templateOf(text string) template {
	all, tail := placeholders(text)
	t := template{all: all, uses: map[string]int{}, usesAt: map[use]int{}}
	var plain strings.Builder
	for _, p := range all {
		plain.WriteString(p.lead + " ")
		t.uses[p.text]++
		if syntax().block.MatchString(p.text) {
			t.blocks++
		}
		if isOrdered(p.text) {
			t.ordered = append(t.ordered, p)
			continue
		}
		at := use{p.text, t.blocks}
		t.named = append(t.named, at)
		t.usesAt[at]++
	}
	t.plain = plain.String() + tail
	return t
}

// outermost reports a use after all blocks of what the template has before them all.
func (t template) outermost(at use) bool {
	return at.blocks == t.blocks && t.usesAt[use{at.text, 0}] > 0
}

func isOrdered(text string) bool {
	return syntax().block.MatchString(text) || syntax().positional.MatchString(text)
}

// swapped reports that the ith of some placeholders now follows the word that
// another of its kind did, as when "Name: {}" and "Age: {}" change places.
func swapped(was []placeholder, i int, now placeholder) bool {
	label := now.label()
	return syntax().positional.MatchString(now.text) && label != "" && label != was[i].label() &&
		slices.ContainsFunc(was, func(p placeholder) bool { return p.text == now.text && p.label() == label })
}

func (p placeholder) label() string {
	for _, word := range slices.Backward(words.Fields(p.lead)) {
		if strings.ContainsFunc(word, unicode.IsLetter) {
			return strings.ToLower(word)
		}
	}
	return ""
}
