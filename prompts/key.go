package prompts

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/promptopt/promptopt/internal/suggest"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

// A step is one piece of a key: a name or index, or every one of them.
type step struct {
	name  string
	every bool
}

var stepPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\["([^"]*)"\]|\[([^\[\]"]+)\]|\.?([^.\[\]]+))`)
})

func parseKey(key string) ([]step, error) {
	var steps []step
	for rest := strings.TrimPrefix(key, "$."); rest != ""; {
		m := stepPattern().FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf(`cannot read the key %q at %q; write it like agent.system, tools[0].description, [*].description or ["a.b"].text`, key, rest)
		}
		steps = append(steps, step{name: m[1] + m[2] + m[3], every: m[2]+m[3] == "*"})
		rest = rest[len(m[0]):]
	}
	return steps, nil
}

// A place is a value in a file, with the key that leads to it alone.
type place struct {
	yamlfile.Node
	key string
	// name and index are what a step may call it.
	name, index string
}

// findKey gives a slot for each string that key matches.
func findKey(f file, key string) ([]slot, error) {
	steps, err := parseKey(key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	doc, err := readDocument(f)
	if err != nil {
		return nil, err
	}
	root := doc.root
	if root.IsNull() {
		return nil, root.Errorf("the file is empty, so the key %q matches nothing", key)
	}
	places := []place{{Node: root}}
	for _, st := range steps {
		if places, err = st.from(places, key); err != nil {
			return nil, fmt.Errorf("%w%s", err, keyHint(root, steps))
		}
	}
	slots := make([]slot, len(places))
	for i, p := range places {
		if !p.IsString() {
			return nil, p.Want("a string, to be a prompt")
		}
		var ok bool
		if slots[i], ok = doc.slotAt(p.Node); !ok {
			return nil, p.Errorf("cannot edit this string as it is written; write it in double quotes on one line, or as a | block")
		}
		slots[i].Name = f.name + "#" + strings.TrimPrefix(p.key, ".")
	}
	return slots, nil
}

// keyHint gives, for a key with a wildcard, the shortest one that leads to strings of the name that it ends in.
func keyHint(root yamlfile.Node, steps []step) string {
	if !slices.ContainsFunc(steps, func(st step) bool { return st.every }) {
		return ""
	}
	queue := []place{{Node: root}}
	for i := 0; i < len(queue) && len(queue) < maxPlaces; i++ {
		for _, child := range queue[i].children() {
			if queue[i].IsList() {
				child.key = queue[i].key + "[*]"
			} else if child.name == steps[len(steps)-1].name && child.IsString() && strings.Contains(child.key, "[*]") {
				return fmt.Sprintf("; try the key %q", strings.TrimPrefix(child.key, "."))
			}
			queue = append(queue, child)
		}
	}
	return ""
}

// maxPlaces bounds what wildcards match, which aliases can multiply.
const maxPlaces = 10_000

// from takes the step from each place. Only if it leads nowhere from all of them is that an error.
func (st step) from(places []place, key string) ([]place, error) {
	var next []place
	var names []string
	for _, p := range places {
		for _, child := range p.children() {
			names = append(names, child.name)
			if st.every || st.name == child.name || st.name == child.index {
				next = append(next, child)
			}
		}
		if len(next) > maxPlaces {
			return nil, p.Errorf("the key %q matches more than the limit of %d values", key, maxPlaces)
		}
	}
	if len(next) > 0 {
		return next, nil
	}
	hint := suggest.Hint(st.name, names)
	if hint == "" && places[0].IsList() {
		hint = "; this is a list, so go on with [*] or an index such as [0]"
	}
	return nil, places[0].Errorf("the key %q matches nothing, as there is no %q here%s", key, st.name, hint)
}

// children calls a list's item by its name, where it has one to itself, so that
// a tool's description says whose it is and survives a change of order.
func (p place) children() []place {
	var children []place
	if !p.IsList() {
		pairs, _ := p.Pairs() // a scalar has none
		for _, pair := range pairs {
			key := "." + pair.Key
			if pair.Key == "" || strings.ContainsAny(pair.Key, ".[]*") {
				key = `["` + pair.Key + `"]`
			}
			children = append(children, place{pair.Value, p.key + key, pair.Key, pair.Key})
		}
		return children
	}
	uses := map[string]int{}
	for i, item := range p.List() {
		name, _ := cmp.Or(item.Get("name"), item.Get("function").Get("name")).Text()
		children = append(children, place{Node: item, name: name, index: strconv.Itoa(i)})
		uses[name]++
	}
	for i := range children {
		c := &children[i]
		if uses[c.name] > 1 || strings.Trim(c.name, "0123456789") == "" {
			c.name = c.index
		}
		c.key = p.key + "[" + c.name + "]"
	}
	return children
}

func lineStarts(text string) []int {
	starts := []int{0}
	for i := 0; i < len(text); starts = append(starts, i) {
		i = nextLine(text, i)
	}
	return starts
}

func offsetOf(text string, starts []int, at yamlfile.Position) int {
	offset := starts[min(at.Line, len(starts))-1]
	for range at.Column - 1 {
		offset += len(firstChar(text[offset:]))
	}
	return offset
}
