package expect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/promptopt/promptopt/internal/suggest"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

var jsonTypes = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

func parseSchema(n yamlfile.Node, prose bool) (matcher, error) {
	if !n.IsMap() {
		return matcher{}, n.Want("a JSON Schema, written in place")
	}
	schema, err := compileSchema(n.JSON())
	if err != nil {
		return matcher{}, n.Errorf("bad schema: %w", err)
	}
	return matcher{func(v any) bool {
		ok := v != nil
		if text, isText := v.(string); isText && prose {
			v, ok = decode(text)
		}
		return ok && schema.Validate(native(v)) == nil
	}, "fitting the JSON Schema " + string(n.JSON())}, nil
}

// compileSchema has no loader, so a $ref reaches neither a file nor the network.
func compileSchema(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var s jsonschema.Schema
	if err := json.Unmarshal(raw, &s); err != nil {
		return nil, err
	}
	if s.Schema != "" && !strings.Contains(s.Schema, "2020-12") && !strings.Contains(s.Schema, "draft-07") {
		return nil, errors.New("$schema must be draft-07 or 2020-12; remove it")
	}
	if err := checkSchema(&s, &s); err != nil {
		return nil, err
	}
	return s.Resolve(nil)
}

// checkSchema finds what the validator would pass over in silence, or never return from.
func checkSchema(root, s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(s.Extra)) {
		if !strings.HasPrefix(key, "x-") {
			return fmt.Errorf("%q is not a JSON Schema keyword; correct or remove it", key)
		}
	}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if name != "" && !slices.Contains(jsonTypes, name) {
			return fmt.Errorf("%q is not a JSON type%s", name, suggest.Hint(name, jsonTypes))
		}
	}
	if loops(root, s, nil) {
		return errors.New("a $ref leads back to itself")
	}
	children := slices.Concat(inPlace(s), s.PrefixItems, []*jsonschema.Schema{s.Items, s.Contains, s.AdditionalProperties})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions} {
		children = slices.AppendSeq(children, maps.Values(named))
	}
	for _, child := range children {
		if err := checkSchema(root, child); err != nil {
			return err
		}
	}
	return nil
}

// inPlace lists the schemas that test the same value as s.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	return slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else})
}

func loops(root, s *jsonschema.Schema, path []*jsonschema.Schema) bool {
	if s == nil || slices.Contains(path, s) {
		return s != nil
	}
	next := append(inPlace(s), root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")], root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
	if s.Ref == "#" {
		next = append(next, root)
	}
	return slices.ContainsFunc(next, func(n *jsonschema.Schema) bool { return loops(root, n, append(path, s)) })
}
