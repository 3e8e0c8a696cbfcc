package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A converter turns the library's nodes into ours. An anchor's value is built
// once and shared, so that aliases can be counted without being expanded.
type converter struct {
	file     string
	anchors  map[*yaml.Node]*value
	expanded int
}

func parseYAML(file string, text []byte) (Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return Node{}, fmt.Errorf("%s: %w", file, err)
	}
	c := converter{file: file, anchors: map[*yaml.Node]*value{}}
	var docs []Node
	for {
		var doc yaml.Node
		if err := loader.Load(&doc); errors.Is(err, io.EOF) {
			return join(file, docs), nil
		} else if err != nil {
			return Node{}, syntaxError(file, text, err)
		}
		for _, root := range doc.Content {
			n, err := c.convert(root, 0)
			if err != nil {
				return Node{}, err
			}
			if !n.IsNull() {
				docs = append(docs, n)
			}
		}
	}
}

func join(file string, docs []Node) Node {
	if len(docs) == 1 {
		return docs[0]
	}
	all := Node{file: file, line: 1, value: &value{}}
	for _, doc := range docs {
		all.kind, all.items = list, append(all.items, doc.List()...)
	}
	return all
}

func (c *converter) convert(y *yaml.Node, depth int) (Node, error) {
	n := Node{file: c.file, line: y.Line}
	if y.Kind == yaml.AliasNode {
		return c.alias(n, y, depth)
	}
	if depth > maxDepth {
		return Node{}, tooDeep(n)
	}
	if y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!") {
		return Node{}, n.Errorf("%q reads as a YAML tag; put text that starts with ! in quotes", y.Tag)
	}
	n.value = &value{start: Position{y.Line, y.Column}, size: nodeSize + len(y.Value)}
	children := make([]Node, len(y.Content))
	for i, item := range y.Content {
		child, err := c.convert(item, depth+1)
		if err != nil {
			return Node{}, err
		}
		children[i], n.size, n.height = child, n.size+child.size, max(n.height, child.height+1)
	}
	if y.Anchor != "" {
		c.anchors[y] = n.value
	}
	switch y.Kind {
	case yaml.SequenceNode:
		n.kind, n.items = list, children
	case yaml.MappingNode:
		return n, n.setPairs(children)
	default:
		n.kind, n.text, n.merge = scalarKind(y), y.Value, y.Style == 0 && y.Value == "<<"
	}
	return n, nil
}

// nodeSize is what a value counts for beside its text.
const nodeSize = 64

func (c *converter) alias(n Node, y *yaml.Node, depth int) (Node, error) {
	if n.value = c.anchors[y.Alias]; n.value == nil {
		return Node{}, n.Errorf("the alias *%s stands inside its own anchor", y.Value)
	}
	if c.expanded += n.size; c.expanded > maxExpanded {
		return Node{}, n.Errorf("the aliases in this file expand past the limit of %d MiB", maxExpanded>>20)
	}
	if depth+n.height > maxDepth {
		return Node{}, tooDeep(n)
	}
	return n, nil
}

// scalarKind is narrower than YAML's own rules, under which 01234 is 668.
func scalarKind(y *yaml.Node) kind {
	if y.Style&^yaml.TaggedStyle != 0 || y.Style != 0 && y.Tag == "!!str" {
		return str
	}
	switch y.Value {
	case "", "~", "null", "Null", "NULL":
		return null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return boolean
	}
	if strings.IndexByte("-.0123456789", y.Value[0]) >= 0 && json.Valid([]byte(jsonNumber(y.Value))) {
		return number
	}
	return str
}

func syntaxError(file string, text []byte, err error) error {
	bad, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", file, err)
	}
	at := Node{file: file, line: bad.Mark.Line}
	if at.line == 0 {
		at.line = 1 + bytes.Count(text[:min(bad.Mark.Index, len(text))], []byte("\n"))
	}
	message := bad.Message
	if strings.Contains(message, "max depth") {
		return tooDeep(at)
	}
	if err := pasted(file, text, at.line, at.line-1, bad.ContextMark.Line); err != nil {
		return err
	}
	if from := bad.ContextMark.Line; from > 0 && from != at.line {
		message += fmt.Sprintf(" (%s that starts on line %d)", bad.ContextMsg, from)
	}
	return at.Errorf("this is not valid YAML: %s; %s", message, advice(bad.Message))
}

func advice(message string) string {
	for _, a := range [][2]string{
		{"tab character", "indent with spaces"},
		{"cannot start any token", "indent with spaces, not tabs, and put text that starts with @, ` or % in quotes"},
		{"mapping values are not allowed", `put text that holds ": " in quotes, and check the indentation`},
		{"escape", "put text that holds a backslash in single quotes"},
		{"hexdecimal", "put text that holds a backslash in single quotes"},
		{"anchor", "put text that starts with * or & in quotes"},
		{"alphabetic or numeric", "put text that starts with * or & in quotes"},
		{"end of stream", "close the quote"},
		{"expected ',' or", "close the bracket, and put text that holds , : [ ] { or } in quotes"},
		{"expected ':'", "write a key as `key: value`, and indent text that goes on from the line above"},
		{"control character", "remove it, or write it as an escape in double quotes"},
	} {
		if strings.Contains(message, a[0]) {
			return a[1]
		}
	}
	return "check the indentation, and that quotes enclose the whole value"
}
