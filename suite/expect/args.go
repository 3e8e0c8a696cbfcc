package expect

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/promptopt/promptopt/internal/suggest"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

// Args is matchers on some of a call's arguments. The zero Args matches any call.
type Args []argument

type argument struct {
	// path is an argument's name, or names and indexes joined by dots.
	path string
	matcher
}

// ParseArgs reads matchers on the arguments of a tool, which has these
// parameters, or any if params is nil.
func ParseArgs(n yamlfile.Node, tool string, params []string) (Args, error) {
	if n.IsNull() {
		return nil, n.Want("a mapping of arguments to matchers; indent them under args")
	}
	pairs, err := n.Pairs()
	errs := []error{err}
	var args Args
	for _, p := range pairs {
		head, _, _ := strings.Cut(p.Key, ".")
		if params != nil && !slices.Contains(params, p.Key) && !slices.Contains(params, head) {
			errs = append(errs, p.Value.Errorf("%s has no argument %q%s", tool, head,
				cmp.Or(suggest.Hint(head, params), "; it takes "+cmp.Or(strings.Join(params, ", "), "none"))))
		}
		m, err := parseMatcher(p.Value, false)
		args, errs = append(args, argument{p.Key, m}), append(errs, err)
	}
	return args, errors.Join(errs...)
}

// Match reports whether all matchers accept the values that Arguments decoded.
func (a Args) Match(args map[string]any) bool {
	for _, arg := range a {
		if !arg.match(lookup(args, arg.path)) {
			return false
		}
	}
	return true
}

func (a Args) mismatch(r Record, args map[string]any) string {
	for _, arg := range a {
		if v := lookup(args, arg.path); !arg.match(v) {
			return arg.path + " was " + r.show(v)
		}
	}
	return ""
}

func (a Args) describe() string {
	if len(a) == 0 {
		return ""
	}
	parts := make([]string, len(a))
	for i, arg := range a {
		parts[i] = arg.path + " " + arg.phrase
	}
	return " with " + strings.Join(parts, " and ")
}

func lookup(args map[string]any, path string) any {
	if v, ok := args[path]; ok {
		return v
	}
	var v any = args
	for key := range strings.SplitSeq(path, ".") {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			v = parent[i]
		default:
			return nil
		}
	}
	return v
}
