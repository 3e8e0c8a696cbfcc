package native

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/suggest"
	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite/agent"
	"github.com/promptopt/promptopt/suite/expect"
	"github.com/promptopt/promptopt/suite/external"
)

// A toolset is the tools that an agent is offered.
type toolset struct {
	tools []agent.Tool
	// params is nil after a mistake in the tools, so that evals are not blamed for it.
	params expect.Tools
	// files names the files that declare tools.
	files []string
	// content is a hash of all in the tools that decides a trial, less what the prompt holds.
	content string
	// described gives the index of a tool by the name that its description would have as a part of the prompt.
	described map[string]int
	prompt    prompts.Version
	// withFiles stands in for an eval that has files, when the config lists no tools.
	withFiles *toolset
	// external is set when the agent is a program, whose tools are its own.
	external *external.Agent
}

func loadTools(dir string, n yamlfile.Node, prompt prompts.Version) (*toolset, error) {
	set := &toolset{params: expect.Tools{}, described: map[string]int{}, prompt: prompt}
	if n.IsEmpty() {
		set.withFiles = &toolset{params: expect.Tools{}}
		for _, tool := range agent.Ready() {
			set.withFiles.add(tool, tool.Description)
		}
	}
	var errs []error
	for _, item := range n.List() {
		if name, _ := item.Text(); isDataFile(name) {
			errs = append(errs, set.readFile(dir, name, item))
		} else {
			errs = append(errs, set.read(item, inlineTools, n.IsList()))
		}
	}
	err := errors.Join(errs...)
	if err != nil {
		set.params = nil
	}
	return set, err
}

func (s *toolset) readFile(dir, name string, at yamlfile.Node) error {
	path := resolve(dir, name)
	s.files = append(s.files, relative(dir, path))
	n, err := yamlfile.Read(path, relative(dir, path))
	if errors.Is(err, fs.ErrNotExist) {
		return at.Errorf("the tools file %q does not exist; paths are relative to the config", name)
	}
	key := relative(dir, path) + "#"
	if wrapped := n.Get("tools"); !wrapped.IsZero() {
		_, err = n.Fields("tools")
		n, key = wrapped, key+"tools"
	}
	if err == nil && len(n.List()) == 0 {
		return at.Errorf("%q declares no tools; add one, or take the file off this list", name)
	}
	errs := []error{err}
	for _, item := range n.List() {
		errs = append(errs, s.read(item, key, n.IsList()))
	}
	return errors.Join(errs...)
}

// read adds the tool that stands at key, or in a list there.
func (s *toolset) read(n yamlfile.Node, key string, listed bool) error {
	tool, err := parseTool(n)
	if err != nil {
		return err
	}
	if _, twice := s.params[tool.Name]; twice {
		return n.Errorf("the tool %q is declared twice; remove one", tool.Name)
	}
	one, many := n.Get("result"), n.Get("results")
	if !one.IsZero() {
		tool.Results = []agent.Canned{{Result: resultText(one)}}
	}
	specific, err := parseResults(many, tool.Name, parameterNames(tool))
	tool.Results = append(specific, tool.Results...)
	part, fixed := descriptionPart(n, tool.Name, key, listed), tool.Description
	if slices.ContainsFunc(s.prompt.Parts, func(p prompts.Part) bool { return p.Name == part }) {
		fixed = ""
	}
	s.described[part] = len(s.tools)
	s.add(tool, fixed, canonical(one), canonical(many))
	return err
}

// add is given what decides a trial beside the tool's name and parameters.
func (s *toolset) add(tool agent.Tool, content ...string) {
	s.tools = append(s.tools, tool)
	s.params[tool.Name] = parameterNames(tool)
	s.content = digest(s.content, tool.Name, string(tool.Parameters), digest(content...))
}

// parseTool reads all of a tool but its results. A ready tool's name without
// parameters means that tool; with them, the function is the user's own.
func parseTool(n yamlfile.Node) (agent.Tool, error) {
	if !n.IsMap() {
		name, err := n.Text()
		tool, ok := readyTool(name)
		if err == nil && !ok {
			err = notReady(n, name)
		}
		return tool, err
	}
	function, err := functionOf(n)
	if err != nil {
		return agent.Tool{}, err
	}
	name, err := function.Get("name").Text()
	if err = cmp.Or(function.Require("name"), err); err != nil {
		return agent.Tool{}, err
	}
	if !validToolName(name) {
		return agent.Tool{}, function.Get("name").Want("1 to 64 letters, digits, _, - or dots")
	}
	tool, isReady := readyTool(name)
	if schema := schemaOf(function); !isReady || !schema.IsEmpty() {
		tool = agent.Tool{}
		tool.Name = name
		tool.Parameters, err = parseParameters(schema)
	}
	return tool, cmp.Or(err, function.Get("description").Into(&tool.Description))
}

// schemaOf finds a function's schema under OpenAI's, Anthropic's or MCP's name for it.
func schemaOf(function yamlfile.Node) yamlfile.Node {
	for _, key := range []string{"input_schema", "inputSchema"} {
		if schema := function.Get(key); !schema.IsZero() && function.Get("parameters").IsZero() {
			return schema
		}
	}
	return function.Get("parameters")
}

// functionOf checks a tool's keys, and returns the mapping that has its name.
func functionOf(n yamlfile.Node) (yamlfile.Node, error) {
	if kind, _ := n.Get("type").Text(); kind != "" && kind != "function" {
		return n, n.Get("type").Want(`"function"`)
	}
	inner := n.Get("function")
	if inner.IsZero() {
		_, err := n.Fields("name", "description", "parameters", "input_schema", "inputSchema", "result", "results", "type", "strict")
		return n, err
	}
	_, outerErr := n.Fields("type", "function", "result", "results")
	_, innerErr := inner.Fields("name", "description", "parameters", "strict")
	return inner, cmp.Or(outerErr, innerErr)
}

func validToolName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

func parseParameters(n yamlfile.Node) ([]byte, error) {
	if n.IsEmpty() {
		return []byte(`{"type":"object","properties":{}}`), nil
	}
	if kind, _ := n.Get("type").Text(); kind != "object" && string(n.JSON()) != "{}" {
		return nil, n.Errorf("parameters must be a JSON Schema with `type: object`, and the arguments under `properties`")
	}
	properties, err := n.Get("properties").Pairs()
	for _, p := range properties {
		if !p.Value.IsMap() && !p.Value.IsBool() {
			err = errors.Join(err, p.Value.Want("a JSON Schema, such as {type: string}"))
		}
	}
	return n.JSON(), err
}

// parameterNames is nil when a tool's schema allows arguments that it does not name.
func parameterNames(tool agent.Tool) []string {
	schema, _ := yamlfile.Parse(tool.Name, tool.Parameters)
	for _, key := range []string{"additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref"} {
		if v := schema.Get(key); !v.IsEmpty() && string(v.JSON()) != "false" {
			return nil
		}
	}
	if schema.Get("properties").IsEmpty() {
		return nil
	}
	properties, _ := schema.Get("properties").Pairs()
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.Key
	}
	return names
}

func readyTool(name string) (agent.Tool, bool) {
	tools := agent.Ready()
	if i := slices.IndexFunc(tools, func(t agent.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], true
	}
	return agent.Tool{}, false
}

func notReady(n yamlfile.Node, name string) error {
	var names []string
	for _, t := range agent.Ready() {
		names = append(names, t.Name)
	}
	return n.Errorf("%q is no ready tool, nor a .yaml or .json file%s", name, cmp.Or(suggest.Hint(name, names),
		"; declare it with name and parameters, or use "+strings.Join(names, ", ")))
}
