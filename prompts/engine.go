package prompts

import (
	"path"
	"strings"
	"unicode"
)

// engines is a set of the kinds of template engine that may fill in a text.
type engines uint8

const (
	tags     engines = 1 << iota // Jinja, Handlebars and the like
	fields                       // Python's format and ADK
	dollars                      // string.Template and envsubst
	percents                     // the % operator and Sprintf
	scripts                      // EJS and ERB
)

// enginesOf returns the engines that a file's name, and some texts from it, show signs of.
func enginesOf(name string, texts ...string) engines {
	var all engines
	if oneOf(strings.ToLower(path.Ext(name)), ".j2 .jinja .jinja2 .njk .hbs .handlebars .mustache .liquid .tmpl .gotmpl .prompt .prompty") {
		all = tags
	}
	for _, text := range texts {
		all |= enginesIn(text)
	}
	if all&tags == 0 && isSource(name) {
		all |= fields // the program may hand any string to format or ADK
	}
	return all
}

func enginesIn(text string) (e engines) {
	found, _ := placeholders(text)
	for _, p := range found {
		if p.engine() == tags && syntax().block.MatchString(p.text) {
			e = tags // a block leaves no doubt, so the other forms are examples of code
			break
		}
		if !p.isExample() {
			e |= p.engine()
		}
	}
	if isFormat(text) {
		e |= fields
	}
	if isPercentFormat(text) {
		e |= percents
	}
	return e
}

// isExample reports what is common in code, such as $HOME, %s or {2}, where it stands in code.
func (p placeholder) isExample() bool {
	switch p.engine() {
	case fields:
		return p.inCode && !strings.ContainsFunc(p.text, unicode.IsLetter)
	case dollars:
		return p.inCode && p.text == strings.ToUpper(p.text)
	default:
		return p.inCode && p.engine() == percents
	}
}

// engine returns the engine that p is written for.
func (p placeholder) engine() engines {
	switch {
	case strings.Contains(p.text, "{{"), strings.Contains(p.text, "{%"), strings.Contains(p.text, "{#"):
		return tags
	case p.text[0] == '$':
		return dollars
	case p.text[0] == '%':
		return percents
	case p.text[0] == '<':
		return scripts
	}
	return fields
}

// actOn reports that p is no plain text to these engines. Unless the engine is
// known to be one for tags, braces in running text are taken for a variable too.
func (e engines) actOn(p placeholder) bool {
	holds := func(chars string) bool { return strings.ContainsAny(p.text, chars) }
	return e&p.engine() != 0 ||
		e&fields != 0 && holds("{") || e&dollars != 0 && holds("$") || e&percents != 0 && holds("%") ||
		e&tags == 0 && !p.inCode && holds("{<")
}

func isSource(name string) bool { return languageOf(strings.ToLower(path.Ext(name))) != nil }
