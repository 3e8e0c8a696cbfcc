package native

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite/agent"
)

// descriptions tells the parts of a prompt that describe tools from those that
// are the system prompt. Its zero value knows no tools.
type descriptions struct {
	dir string
	// files are the config and the tools files. None of their text is system prompt.
	files []string
	// tools are in the order of the set.
	tools []declaration
	// matches remembers a match for each name of a part, since every trial asks.
	matches sync.Map
}

// A match is the tools that a part describes, which are none for the system prompt.
type match struct {
	tools []int
	err   error
}

// description returns a tool's description, and its key as a prompts.Source spells it.
func (d declaration) description() (_ yamlfile.Node, key string) {
	function, key := d.Node, d.key
	if inner := d.Get("function"); !inner.IsZero() {
		function, key = inner, key+".function"
	}
	return function.Get("description"), strings.TrimPrefix(key+".description", ".")
}

func (ds *descriptions) of(part string) match {
	m, known := ds.matches.Load(part)
	if !known {
		m = ds.find(part)
		ds.matches.Store(part, m)
	}
	return m.(match)
}

func (ds *descriptions) find(part string) match {
	if len(ds.files) == 0 {
		return match{}
	}
	file, key, exists := ds.split(part)
	among := func(other string) bool { return sameFile(ds.dir, file, other) }
	for _, tool := range ds.tools {
		_, own := tool.description()
		switch {
		case own != key:
		case among(tool.file):
			return match{tools: ds.sharing(tool)}
		case !exists: // the version is from another checkout, where the file may be this one
			return match{err: fmt.Errorf("the prompt has the part %s, but the agent's tool is in %s; name that file under `prompt`", part, tool.file)}
		}
	}
	if slices.ContainsFunc(ds.files, among) {
		return match{err: fmt.Errorf("the prompt has the part %s, which is no tool's description; in the config and in tools files only those can be edited, as with `key: \"[*].description\"`", part)}
	}
	return match{}
}

// split parts a name at the # that ends its file, whose own name may hold one.
func (ds *descriptions) split(part string) (file, key string, exists bool) {
	for end := len(part); end > 0; end = strings.LastIndexByte(part[:end], '#') {
		if _, err := os.Stat(resolve(ds.dir, part[:end])); err == nil {
			return part[:end], strings.TrimPrefix(part[end:], "#"), true
		}
	}
	file, key, _ = strings.Cut(part, "#")
	return file, key, false
}

// sharing returns a tool and those whose description is a YAML alias of the same text.
func (ds *descriptions) sharing(tool declaration) (indexes []int) {
	text, _ := tool.description()
	for i, other := range ds.tools {
		if n, _ := other.description(); other.file == tool.file && n.Start() == text.Start() && !n.IsZero() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// holds reports whether a part of v describes the tool with this index.
func (ds *descriptions) holds(v prompts.Version, tool int) bool {
	return slices.ContainsFunc(v.Parts, func(p prompts.Part) bool { return slices.Contains(ds.of(p.Name).tools, tool) })
}

// describe gives tools, which are in the set's order, the descriptions that v
// holds. The other parts of v are the system prompt.
func (ds *descriptions) describe(tools []agent.Tool, v prompts.Version) (_ []agent.Tool, system string, err error) {
	var rest prompts.Version
	for _, part := range v.Parts {
		m := ds.of(part.Name)
		switch {
		case m.err != nil:
			return nil, "", m.err
		case len(m.tools) == 0:
			rest.Parts = append(rest.Parts, part)
		default:
			tools = slices.Clone(tools)
			for _, i := range m.tools {
				tools[i].Description = part.Text
			}
		}
	}
	return tools, rest.Text(), nil
}
