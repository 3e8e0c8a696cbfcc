package yamlfile

import (
	"fmt"

	"github.com/promptopt/promptopt/internal/clip"
)

// A Node is a value in a file. The zero Node is an absent value: its readers
// return their zero result and no error, so optional keys need no test.
type Node struct {
	file string
	line int
	key  string // the key that holds it, for errors
	*value
}

type kind int

const (
	null kind = iota
	boolean
	number
	str
	list
	mapping
)

type value struct {
	kind  kind
	text  string
	items []Node
	pairs []Pair
	start Position
	merge bool // the key <<
	// size and height are the bytes and levels with aliases expanded.
	size, height int
}

// A Position counts lines and characters from 1.
type Position struct{ Line, Column int }

// Literal returns a string that stands in no file, such as the value of a flag
// or a variable, so that it is read by the same rules. Errors start with origin.
func Literal(origin, text string) Node {
	return Node{file: origin, value: &value{kind: str, text: text}}
}

// File is the name that the file was read under.
func (n Node) File() string { return n.file }

// Line is the line of the value or, in a mapping, of its key.
func (n Node) Line() int { return n.line }

// Start is where the value itself is written: for an alias, at its anchor.
func (n Node) Start() Position {
	if n.IsZero() {
		return Position{}
	}
	return n.start
}

// Where returns "file:line".
func (n Node) Where() string {
	if n.line == 0 {
		return n.file
	}
	return fmt.Sprintf("%s:%d", n.file, n.line)
}

// Errorf returns an error that starts with "file:line: ". It understands %w.
func (n Node) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if n.file == "" {
		return err
	}
	return fmt.Errorf("%s: %w", n.Where(), err)
}

// IsZero reports that the value is absent. A key with nothing after it is null, not absent.
func (n Node) IsZero() bool { return n.value == nil }

// IsNull reports null, ~, or a key with nothing after it.
func (n Node) IsNull() bool { return n.is(null) }

// IsEmpty reports that the value is absent or null.
func (n Node) IsEmpty() bool { return n.IsZero() || n.IsNull() }

// IsBool reports an unquoted true or false.
func (n Node) IsBool() bool { return n.is(boolean) }

// IsNumber reports an unquoted decimal number.
func (n Node) IsNumber() bool { return n.is(number) }

// IsString reports a scalar that is no number, boolean or null.
func (n Node) IsString() bool { return n.is(str) }

// IsScalar reports a string, number or boolean.
func (n Node) IsScalar() bool { return n.IsString() || n.IsNumber() || n.IsBool() }

// IsList reports a list.
func (n Node) IsList() bool { return n.is(list) }

// IsMap reports a mapping.
func (n Node) IsMap() bool { return n.is(mapping) }

func (n Node) is(k kind) bool { return n.value != nil && n.kind == k }

// List returns a list's items. A lone value is a list of one, and an empty
// node a list of none.
func (n Node) List() []Node {
	switch {
	case n.IsEmpty():
		return nil
	case n.IsList():
		return n.items
	}
	return []Node{n}
}

// Want returns the error that the value must be what, as in "a whole number",
// and is not. It quotes the start of a scalar.
func (n Node) Want(what string) error {
	subject := "this"
	if n.key != "" {
		subject = fmt.Sprintf("%q", n.key)
	}
	return n.Errorf("%s must be %s, but is %s", subject, what, n.describe())
}

func (n Node) describe() string {
	switch {
	case n.IsEmpty():
		return "empty"
	case n.IsList():
		return "a list"
	case n.IsMap():
		return "a mapping"
	}
	return fmt.Sprintf("%q", clip.Line(n.text, 41))
}
