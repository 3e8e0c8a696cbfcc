package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// sameFields holds an edit of plain text to the data that the text has, such as
// front matter or JSON: it must still parse, and differ only in strings that are prose.
func sameFields(before, after file) error {
	doc, err := readData(before)
	if err != nil {
		return sameFrontMatterLines(before.text, after.text)
	}
	edited, err := readData(after)
	if err != nil {
		return fmt.Errorf("the file's front matter or data would no longer parse; change only the text inside a value, and quote it if need be (%w)", err)
	}
	was, now := leaves(doc.root), leaves(edited.root)
	for i := range max(len(was), len(now)) {
		switch {
		case i >= len(was) || i >= len(now) || was[i].key != now[i].key:
			return errors.New("it adds, removes or moves a field of the file's front matter or data; change only the text inside a value")
		case string(was[i].JSON()) != string(now[i].JSON()) && (!was[i].isProse() || !now[i].IsString()):
			return fmt.Errorf("it changes the field %s, which is a setting and not text for the model", strings.TrimPrefix(was[i].key, "."))
		}
	}
	return nil
}

// readData is readDocument for a file that may well be prose. YAML and TOML are
// read without their template tags if they do not parse with them.
func readData(f file) (document, error) {
	doc, err := readDocument(f)
	if err != nil && !strings.HasPrefix(strings.TrimSpace(f.text), "[") {
		f.text = withoutTags(f.text)
		if plain, plainErr := readDocument(f); plainErr == nil {
			doc, err = plain, nil
		}
	}
	if err == nil && !doc.root.IsMap() && !doc.root.IsList() {
		err = errors.New("it has no fields")
	}
	return doc, err
}

func withoutTags(text string) string {
	all, tail := placeholders(text)
	var b strings.Builder
	for _, p := range all {
		b.WriteString(p.lead)
		if !syntax().block.MatchString(p.text) && !strings.HasPrefix(p.text, "{#") {
			b.WriteString("0")
		}
	}
	return b.String() + tail
}

// leaves returns the values under root that hold no others, in order.
func leaves(root yamlfile.Node) []place {
	var all []place
	var visit func(p place)
	visit = func(p place) {
		children := p.children()
		if len(children) == 0 {
			all = append(all, p)
		}
		for _, child := range children {
			if p.IsList() {
				child.name = p.name
			}
			visit(child)
		}
	}
	visit(place{Node: root})
	return all
}

func (p place) isProse() bool {
	text, _ := p.Text()
	return p.IsString() && isProseField(p.name, text)
}

// isProseField leaves out lists of tools or globs, which are often written as one string.
func isProseField(name, text string) bool {
	setting := slices.ContainsFunc(nameWords(name), func(w string) bool { return oneOf(w, "tools skills apply") })
	return !setting && needFor(name).allows(text)
}

var fieldLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([\w-]+) *[:=](.*)`) })

// sameFrontMatterLines is sameFields for front matter that is not valid YAML,
// which lenient loaders read line by line.
func sameFrontMatterLines(before, after string) error {
	fields := func(text string) [][]string {
		_, start, end := frontMatter(text)
		return fieldLine().FindAllStringSubmatch(text[start:end], -1)
	}
	was := fields(before)
	if len(was) > 0 && !slices.EqualFunc(was, fields(after), func(a, b []string) bool {
		return a[0] == b[0] || a[1] == b[1] && isProseField(a[1], a[2])
	}) {
		return errors.New("it changes the fields of the front matter; change only the text inside a value")
	}
	return nil
}

// requote returns a part's new text, with the quotes or escapes that it lacks
// if the edit lies in a one-line string of the part's front matter or JSON. A
// model that adds ": " to a description seldom thinks of them.
func requote(p Part, after string) string {
	f := file{name: p.Name, text: p.Text}
	doc, err := readDocument(f)
	if err != nil || doc.root.IsScalar() {
		return after
	}
	for i, leaf := range leaves(doc.root) {
		if !leaf.IsString() {
			continue
		}
		s, ok := doc.slotAt(leaf.Node)
		if !ok || !strings.HasPrefix(after, f.text[:s.start]) || !strings.HasSuffix(after[s.start:], f.text[s.end:]) {
			continue
		}
		raw, edited := f.text[s.start:s.end], after[s.start:len(after)-len(f.text[s.end:])]
		meant, ok := meantText(s.Text, raw, edited)
		got, parses := leafText(file{name: f.name, text: after}, i)
		// Unquoted, a text parses but ends at " #".
		if !ok || parses && (got == meant || !strings.Contains(meant, " #") || !strings.HasPrefix(meant, got)) {
			return after
		}
		spellings, _ := s.spell(meant)
		for _, spelt := range spellings {
			f.text = p.Text[:s.start] + spelt + p.Text[s.end:]
			if got, _ := leafText(f, i); got == meant {
				return f.text
			}
		}
		break
	}
	return after
}

// meantText returns the value that edited stands for, if it is taken as
// literally as raw can be for text.
func meantText(text, raw, edited string) (string, bool) {
	quote := ""
	if raw != text {
		quote = firstChar(raw)
	}
	inner, opened := strings.CutPrefix(edited, quote)
	inner, closed := strings.CutSuffix(inner, quote)
	ownQuotes := quote == "" && strings.ContainsAny(cmp.Or(firstChar(edited), `"`), `"'|>`)
	return inner, raw == quote+text+quote && opened && closed && !ownQuotes && !strings.Contains(inner, "\n")
}

func leafText(f file, i int) (string, bool) {
	doc, err := readDocument(f)
	if err != nil {
		return "", false
	}
	all := leaves(doc.root)
	if i >= len(all) || !all[i].IsString() {
		return "", false
	}
	text, _ := all[i].Text()
	return text, true
}
