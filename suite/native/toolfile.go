package native

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// A declaration is a tool as it is written.
type declaration struct {
	yamlfile.Node
	// file is relative to the config's folder, and key leads to the tool in it,
	// spelt as in the name of a part of the prompt.
	file, key string
	// inline tools stand in the config. The others may be another program's work.
	inline bool
}

// wrapperKey returns the key under which n holds tools, or "" if n is no wrapper.
// Wrappers are MCP's result and its JSON-RPC envelope, a request's body, and Gemini's Tool.
func wrapperKey(n yamlfile.Node) string {
	for _, key := range []string{"tools", "functionDeclarations", "function_declarations"} {
		if !n.Get(key).IsZero() {
			return key
		}
	}
	if toolName(n) == "" && !n.Get("result").Get("tools").IsZero() {
		return "result"
	}
	return ""
}

func toolName(n yamlfile.Node) string {
	name, _ := cmp.Or(n.Get("name"), n.Get("function").Get("name")).Text()
	return name
}

// itemKey leads to an item of the list at key.
func itemKey(key string, i int, item yamlfile.Node) string {
	name := toolName(item)
	if strings.Trim(name, "0123456789") == "" {
		name = strconv.Itoa(i)
	}
	return key + "[" + name + "]"
}

// unwrap returns the tools in a file's value, however it wraps them.
func (d declaration) unwrap() ([]declaration, error) {
	at := func(n yamlfile.Node, key string) declaration { return declaration{Node: n, file: d.file, key: key} }
	switch key := wrapperKey(d.Node); {
	case d.IsEmpty():
		return nil, nil
	case d.IsList():
		var all []declaration
		for i, item := range d.List() {
			tools, err := at(item, itemKey(d.key, i, item)).unwrap()
			if err != nil {
				return nil, err
			}
			all = append(all, tools...)
		}
		return all, nil
	case key != "":
		for _, own := range resultKeys {
			if misplaced := d.Get(own); own != key && !misplaced.IsZero() {
				return nil, misplaced.Errorf("%q belongs to no tool here; move it into one", own)
			}
		}
		return at(d.Get(key), d.key+"."+key).unwrap()
	case !d.Get("jsonrpc").IsZero():
		return nil, cmp.Or(d.Get("error"), d.Node).Errorf("this JSON-RPC message holds no tools; save the server's successful answer to tools/list")
	}
	return []declaration{d}, nil
}

// MapTools returns a tools file as JSON of the same shape, with each of its
// tools replaced by what f makes of it.
func MapTools(file yamlfile.Node, f func(tool yamlfile.Node) json.RawMessage) json.RawMessage {
	switch key := wrapperKey(file); {
	case file.IsEmpty():
		return file.JSON()
	case file.IsList():
		return jsonList(file, func(item yamlfile.Node) json.RawMessage { return MapTools(item, f) })
	case key != "":
		return jsonObject(file, func(p yamlfile.Pair) (string, json.RawMessage) {
			if p.Key == key {
				return key, MapTools(p.Value, f)
			}
			return p.Key, p.Value.JSON()
		})
	}
	return f(file)
}

func jsonList(n yamlfile.Node, f func(yamlfile.Node) json.RawMessage) json.RawMessage {
	var items [][]byte
	for _, item := range n.List() {
		items = append(items, f(item))
	}
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// jsonObject keeps the order of a mapping's keys, and leaves out those for which f gives nil.
func jsonObject(n yamlfile.Node, f func(yamlfile.Pair) (string, json.RawMessage)) json.RawMessage {
	var fields [][]byte
	pairs, _ := n.Pairs()
	for _, p := range pairs {
		if key, value := f(p); value != nil {
			fields = append(fields, slices.Concat(yamlfile.Literal("", key).JSON(), []byte(":"), value))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(fields, []byte(",")), []byte("}"))
}

var (
	// resultKeys are promptopt's own.
	resultKeys = []string{"result", "results"}
	// schemaKeys are OpenAI's, Anthropic's, MCP's and Gemini's names for a function's parameters.
	schemaKeys   = []string{"parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"}
	functionKeys = slices.Concat([]string{"name", "description", "strict"}, schemaKeys)
)

// function checks a tool's keys, and returns the mapping that has its name.
func (d declaration) function() (yamlfile.Node, error) {
	function := cmp.Or(d.Get("function"), d.Node)
	kind, _ := d.Get("type").Text()
	// Anthropic's custom tools are functions. OpenAI's take free text.
	if kind != "" && kind != "function" && (kind != "custom" || d.inline || schemaOf(function).IsEmpty()) {
		return d.Node, fmt.Errorf("%w; the built-in agent can offer no other tool, so remove it, or put a function with canned results in its place", d.Get("type").Want(`"function"`))
	}
	outer := slices.Concat(resultKeys, []string{"type"})
	if d.Get("function").IsZero() {
		return function, d.checkKeys(function, slices.Concat(functionKeys, outer))
	}
	return function, cmp.Or(d.checkKeys(d.Node, append(outer, "function")), d.checkKeys(function, functionKeys))
}

// checkKeys refuses any other key in the config. In a file it refuses only one
// that was meant for promptopt, since the programs that write tools keep adding fields.
func (d declaration) checkKeys(n yamlfile.Node, known []string) error {
	pairs, err := n.Pairs()
	for _, p := range pairs {
		if !slices.Contains(known, p.Key) && (d.inline || d.isSlip(p)) {
			return p.Unknown(known)
		}
	}
	return err
}

// isSlip reports whether an entry is one that promptopt reads, misspelt or out of place.
func (d declaration) isSlip(p yamlfile.Pair) bool {
	function, key := cmp.Or(d.Get("function"), d.Node), strings.ToLower(p.Key)
	near := func(known string) bool { return levenshtein.ComputeDistance(key, strings.ToLower(known)) <= 2 }
	isOutput := strings.Contains(key, "output") || strings.Contains(key, "response") || strings.Contains(key, "return")
	return slices.ContainsFunc(resultKeys, near) ||
		function.Get("description").IsZero() && near("description") ||
		schemaOf(function).IsZero() && (slices.ContainsFunc(schemaKeys, near) || key == "properties" || p.Value.Get("properties").IsMap() && !isOutput)
}
