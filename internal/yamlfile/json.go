package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// JSON has a parser of its own because YAML's refuses some of it: indenting
// with tabs, and characters written as two \u escapes.
type jsonParser struct {
	*json.Decoder
	file                 string
	text                 []byte
	offset, line, column int
}

func parseJSON(file string, text []byte) (Node, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return Node{file: file, line: 1, value: &value{kind: null}}, nil
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		at := Node{file: file, line: 1 + bytes.Count(text[:max(bad.Offset-1, 0)], []byte("\n"))}
		if strings.Contains(bad.Error(), "max depth") {
			return Node{}, tooDeep(at)
		}
		if err := pasted(file, text, at.line); err != nil {
			return Node{}, err
		}
		return Node{}, at.Errorf("this is not valid JSON: %v; check the quotes, commas and brackets (JSON has no comments, and no comma after a last item)", bad)
	}
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(text)), file: file, text: text, line: 1, column: 1}
	p.UseNumber()
	return p.node(0)
}

// next returns an empty node at the start of the next token.
func (p *jsonParser) next() Node {
	end := len(p.text) - len(bytes.TrimLeft(p.text[p.InputOffset():], " \t\r\n,:"))
	passed := p.text[p.offset:end]
	if i := bytes.LastIndexByte(passed, '\n'); i >= 0 {
		p.line, p.column = p.line+bytes.Count(passed, []byte("\n")), 1
		passed = passed[i+1:]
	}
	p.offset, p.column = end, p.column+utf8.RuneCount(passed)
	return Node{file: p.file, line: p.line, value: &value{start: Position{p.line, p.column}}}
}

func (p *jsonParser) node(depth int) (Node, error) {
	n := p.next()
	if depth > maxDepth {
		return Node{}, tooDeep(n)
	}
	token, err := p.Token()
	if err != nil {
		return Node{}, n.Errorf("%w", err)
	}
	switch t := token.(type) {
	case string:
		n.kind, n.text = str, t
	case json.Number:
		n.kind, n.text = number, t.String()
	case bool:
		n.kind, n.text = boolean, fmt.Sprint(t)
	case json.Delim:
		return n, p.fill(n, t, depth)
	}
	return n, nil
}

func (p *jsonParser) fill(n Node, open json.Delim, depth int) error {
	var children []Node
	for p.More() {
		child, err := p.node(depth + 1)
		if err != nil {
			return err
		}
		children = append(children, child)
	}
	if _, err := p.Token(); err != nil {
		return n.Errorf("%w", err)
	}
	if open == '[' {
		n.kind, n.items = list, children
		return nil
	}
	return n.setPairs(children)
}

// JSON returns the value as compact JSON, with keys in the order written. What
// JSON has no spelling for, such as 01234 or a date, is a string as typed. An
// absent node gives nil.
func (n Node) JSON() json.RawMessage {
	if n.IsZero() {
		return nil
	}
	var b bytes.Buffer
	n.writeJSON(&b)
	return b.Bytes()
}

func (n Node) writeJSON(b *bytes.Buffer) {
	switch n.kind {
	case null:
		b.WriteString("null")
	case boolean:
		b.WriteString(strings.ToLower(n.text))
	case number:
		b.WriteString(jsonNumber(n.text))
	case str:
		writeString(b, n.text)
	case list:
		b.WriteByte('[')
		for i, item := range n.items {
			if i > 0 {
				b.WriteByte(',')
			}
			item.writeJSON(b)
		}
		b.WriteByte(']')
	case mapping:
		b.WriteByte('{')
		for i, p := range n.pairs {
			if i > 0 {
				b.WriteByte(',')
			}
			writeString(b, p.Key)
			b.WriteByte(':')
			p.Value.writeJSON(b)
		}
		b.WriteByte('}')
	}
}

func writeString(b *bytes.Buffer, s string) {
	e := json.NewEncoder(b)
	e.SetEscapeHTML(false)
	_ = e.Encode(s) // a string always encodes
	b.Truncate(b.Len() - len("\n"))
}

// jsonNumber adds the zero that YAML lets people leave out of .5 and -.5.
func jsonNumber(s string) string {
	if strings.HasPrefix(strings.TrimPrefix(s, "-"), ".") {
		return strings.Replace(s, ".", "0.", 1)
	}
	return s
}

// Value returns what encoding/json makes of JSON(): nil, bool, float64, string,
// []any or map[string]any.
func (n Node) Value() any {
	var v any
	_ = json.Unmarshal(n.JSON(), &v) // fails only for an absent node or a number beyond float64, which stay nil
	return v
}
