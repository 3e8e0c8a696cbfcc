package expect

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// decode reads one JSON value. Numbers stay json.Number, since long ids do not survive as floats.
func decode(text string) (v any, ok bool) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if d.Decode(&v) != nil || strings.TrimSpace(text[d.InputOffset():]) != "" {
		return nil, false
	}
	return v, true
}

// native copies a decoded value for libraries that want int64 and float64.
func native(v any) any {
	switch v := v.(type) {
	case json.Number:
		if i, err := v.Int64(); err == nil {
			return i
		}
		f, _ := v.Float64()
		return f
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = native(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = native(item)
		}
		return object
	}
	return v
}

// same reports whether two decoded values are equal; 1 and 1.0 are.
func same(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, ok := b.(json.Number)
		x, _ := a.Float64()
		y, _ := b.Float64()
		return ok && (a == b || x == y && math.Abs(x) < 1<<53)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, same)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, same)
	}
	return a == b
}

// anyText reports whether test accepts a scalar anywhere in v, so that a
// forbidden text is found in a list of arguments too.
func anyText(v any, test func(string) bool) bool {
	switch v := v.(type) {
	case string:
		return test(v)
	case json.Number:
		return test(string(v))
	case bool:
		return test(strconv.FormatBool(v))
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return anyText(item, test) })
	case map[string]any:
		return anyText(slices.Collect(maps.Values(v)), test)
	}
	return false
}

// show words a value for a failure.
func (r Record) show(v any) string {
	const limit = 60
	switch v := v.(type) {
	case nil:
		return "missing"
	case string:
		v = r.Redactor.String(v)
		if runes := []rune(v); len(runes) > limit {
			v = string(runes[:limit-1]) + "…"
		}
		return strconv.Quote(v)
	}
	text, _ := json.Marshal(v)
	return r.brief(string(text), limit)
}
