package native

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/suite/agent"
)

// schemaOf finds a function's schema. Some libraries write each of its names, and all but one null.
func schemaOf(function yamlfile.Node) (schema yamlfile.Node) {
	for _, key := range schemaKeys {
		if n := function.Get(key); schema.IsEmpty() && !n.IsZero() {
			schema = n
		}
	}
	return schema
}

// parseParameters returns a schema as the model is sent it.
func parseParameters(n yamlfile.Node) ([]byte, error) {
	if n.IsEmpty() {
		return []byte(`{"type":"object","properties":{}}`), nil
	}
	has := func(key string) bool { return !n.Get(key).IsEmpty() }
	schema := n.JSON()
	properties, err := n.Get("properties").Pairs()
	switch kind, _ := n.Get("type").Text(); {
	case kind == "OBJECT", kind == "object" && slices.ContainsFunc(properties, hasGeminiType):
		schema = fromGemini(n)
	case kind == "object", string(schema) == "{}":
	case n.Get("type").IsZero() && slices.ContainsFunc([]string{"properties", "$schema", "$ref", "anyOf", "oneOf", "allOf"}, has):
		schema = slices.Concat([]byte(`{"type":"object",`), schema[1:]) // services insist on it
	default:
		return nil, n.Errorf("parameters must be a JSON Schema with `type: object`, and the arguments under `properties`")
	}
	for _, p := range properties {
		if !p.Value.IsMap() && !p.Value.IsBool() {
			err = errors.Join(err, p.Value.Want("a JSON Schema, such as {type: string}"))
		}
	}
	return schema, err
}

func hasGeminiType(property yamlfile.Pair) bool {
	kind, _ := property.Value.Get("type").Text()
	return kind != strings.ToLower(kind)
}

// fromGemini turns Gemini's Schema into JSON Schema. It has types in capitals
// and counts in quotes, and Google's Python library writes it in snake case,
// with null for what is unset.
func fromGemini(n yamlfile.Node) json.RawMessage {
	if !n.IsMap() {
		return n.JSON()
	}
	return jsonObject(n, func(p yamlfile.Pair) (string, json.RawMessage) {
		key := camelCase(p.Key)
		text, _ := p.Value.Text()
		count, err := strconv.Atoi(text)
		switch {
		case p.Value.IsNull():
			return key, nil
		case key == "type" && p.Value.IsString():
			return key, yamlfile.Literal("", strings.ToLower(text)).JSON()
		case key == "items", key == "additionalProperties":
			return key, fromGemini(p.Value)
		case key == "anyOf":
			return key, jsonList(p.Value, fromGemini)
		case key == "properties":
			return key, jsonObject(p.Value, func(p yamlfile.Pair) (string, json.RawMessage) { return p.Key, fromGemini(p.Value) })
		case err == nil && (strings.HasPrefix(key, "min") || strings.HasPrefix(key, "max")):
			return key, json.RawMessage(strconv.Itoa(count))
		}
		return key, p.Value.JSON()
	})
}

func camelCase(key string) string {
	first, second, found := strings.Cut(key, "_")
	if !found || first == "" || second == "" {
		return key
	}
	return first + strings.ToUpper(second[:1]) + second[1:]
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
