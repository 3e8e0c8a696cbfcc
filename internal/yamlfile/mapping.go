package yamlfile

import (
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/suggest"
)

// A Pair is one entry of a mapping. Value's errors give the line of the key.
type Pair struct {
	Key   string
	Value Node
}

// Pairs returns a mapping's entries in the order written. An empty node has none.
func (n Node) Pairs() ([]Pair, error) {
	switch {
	case n.IsEmpty():
		return nil, nil
	case n.IsMap():
		return n.pairs, nil
	case n.IsString() && strings.Contains(n.text, ":"):
		return nil, n.Want("a mapping (key: value, with a space after the colon)")
	}
	return nil, n.Want("a mapping (key: value)")
}

// Fields returns a mapping's values by key, and refuses a key that is not
// known. An absent key gives the zero Node.
func (n Node) Fields(known ...string) (map[string]Node, error) {
	pairs, err := n.Pairs()
	if err != nil {
		return nil, err
	}
	fields := make(map[string]Node, len(pairs))
	for _, p := range pairs {
		if !slices.Contains(known, p.Key) {
			return nil, p.Unknown(known)
		}
		fields[p.Key] = p.Value
	}
	return fields, nil
}

// Unknown returns the error that p's key is none of the known ones.
func (p Pair) Unknown(known []string) error {
	hint := suggest.Hint(p.Key, known)
	if hint == "" {
		hint = "; the keys here are " + strings.Join(known, ", ")
	}
	return p.Value.Errorf("unknown key %q%s", p.Key, hint)
}

// Get returns the value of a key, or the zero Node when n is no mapping or lacks it.
func (n Node) Get(key string) Node {
	if n.IsMap() {
		for _, p := range n.pairs {
			if p.Key == key {
				return p.Value
			}
		}
	}
	return Node{}
}

// Require returns an error for the first of the keys that is absent or null.
func (n Node) Require(keys ...string) error {
	for _, key := range keys {
		switch v := n.Get(key); {
		case v.IsZero():
			return n.Errorf("the key %q is missing", key)
		case v.IsNull():
			return v.Errorf("%q needs a value", key)
		}
	}
	return nil
}

// setPairs makes n the mapping of these alternating keys and values. Merged
// entries stand where the merge key does, and give way to n's own.
func (n Node) setPairs(children []Node) error {
	lines := make(map[string]int, len(children)/2)
	for pair := range slices.Chunk(children, 2) {
		key := pair[0]
		if key.IsList() || key.IsMap() {
			return key.Errorf("a key must be text; put a value that starts with { or [ in quotes")
		}
		if first, ok := lines[key.text]; ok && !key.merge {
			return key.Errorf("the key %q is already set on line %d; keep one of the two", key.text, first)
		}
		lines[key.text] = key.line
	}
	n.kind, n.pairs = mapping, make([]Pair, 0, len(lines))
	for pair := range slices.Chunk(children, 2) {
		key, v := pair[0], pair[1]
		v.key, v.line = key.text, key.line
		if !key.merge {
			n.pairs = append(n.pairs, Pair{key.text, v})
		} else if err := n.mergeIn(v, lines); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) mergeIn(sources Node, taken map[string]int) error {
	for _, source := range sources.List() {
		pairs, err := source.Pairs()
		if err != nil {
			return err
		}
		for _, p := range pairs {
			if _, ok := taken[p.Key]; !ok {
				taken[p.Key] = p.Value.line
				n.pairs = append(n.pairs, p)
			}
		}
	}
	return nil
}
