package prompts

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// readTOML reads the file from start to end. The parser knows where strings
// are, and the decoder what tables they are in, so the decoder gets the text
// again with each string's number in its place.
func readTOML(f file, start, end int) (document, error) {
	src := f.text[start:end]
	if err := toml.Unmarshal([]byte(src), new(map[string]any)); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			start += lineStarts(src + "\n")[line-1]
		}
		return document{}, f.errorf(min(start, end), "this is not valid TOML: %v", err)
	}
	found := tomlStrings(f, start, end)
	var numbered strings.Builder
	for i, s := range found {
		numbered.WriteString(f.text[start:s.start] + `"` + strconv.Itoa(i) + `"`)
		start = s.end
	}
	var tables map[string]any
	if err := toml.Unmarshal([]byte(numbered.String()+f.text[start:end]), &tables); err != nil {
		return document{}, f.errorf(0, "this is not valid TOML: %v", err)
	}
	var t translation
	t.writeTOML(tables, found)
	return t.document(f.name)
}

func tomlStrings(f file, start, end int) []slot {
	var found []slot
	var visit func(n *unstable.Node)
	visit = func(n *unstable.Node) {
		if n.Kind == unstable.String {
			from := start + int(n.Raw.Offset)
			found = append(found, tomlSlot(f, from, from+int(n.Raw.Length), string(n.Data)))
		}
		for children := n.Children(); children.Next(); {
			visit(children.Node())
		}
	}
	var p unstable.Parser
	for p.Reset([]byte(f.text[start:end])); p.NextExpression(); {
		visit(p.Expression())
	}
	return found
}

func (t *translation) writeTOML(value any, found []slot) {
	comma := func(i int) { t.write(strings.Repeat(",", min(i, 1))) }
	switch v := value.(type) {
	case string:
		i, _ := strconv.Atoi(v)
		t.writeString(found[i])
	case []any:
		t.write("[")
		for i, item := range v {
			comma(i)
			t.writeTOML(item, found)
		}
		t.write("]")
	case map[string]any:
		t.write("{")
		for i, key := range slices.Sorted(maps.Keys(v)) {
			comma(i)
			t.write(`"` + quoted(key, '"') + `":`)
			t.writeTOML(v[key], found)
		}
		t.write("}")
	default:
		data, err := json.Marshal(v)
		if err != nil { // inf or nan
			data = []byte("null")
		}
		t.write(string(data))
	}
}

// tomlSlot spells new text in the string's own style, or else in double quotes, which can hold anything.
func tomlSlot(f file, start, end int, value string) slot {
	raw := f.text[start:end]
	return slot{Part: Part{Text: strings.ReplaceAll(value, "\r\n", "\n")}, start: start, end: end, spell: func(text string) ([]string, error) {
		q := tomlQuoting(raw, f.eol())
		sc := scanner{language: &language{}, src: raw}
		own, err := sc.slot([]literal{*sc.literal(0, q)}).spell(text)
		if err != nil {
			return nil, err
		}
		return []string{q.opener + own[0] + q.closer, `"` + quoted(text, '"') + `"`}, nil
	}}
}

func tomlQuoting(raw, eol string) *quoting {
	q := &quoting{opener: raw[:1], closer: raw[:1]}
	if triple := strings.Repeat(q.closer, 3); strings.HasPrefix(raw, triple) {
		q.opener, q.closer, q.multiline = triple+lineEnd(raw[3:]), triple, true
	}
	verbatim := raw[0] == '\''
	q.special = func(l *literal, i int) int {
		if verbatim || raw[i] != '\\' {
			return 0
		}
		if gap := leadingSpace(raw[i+1:]); gap != "" { // a backslash that ends a line
			l.lead += `\` + gap
			return 1 + len(gap)
		}
		return l.standard(raw[i:])
	}
	q.escape = func(text, _ string) string {
		switch {
		case verbatim:
			return strings.ReplaceAll(text, "\n", eol)
		case q.multiline:
			return backslashed(text, eol, func(rest string) bool { return rest == `"` || strings.HasPrefix(rest, `""`) })
		}
		return quoted(text, '"')
	}
	return q
}
