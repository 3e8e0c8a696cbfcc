package native

import (
	"cmp"
	"errors"
	"slices"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/suite/agent"
	"github.com/promptopt/promptopt/suite/expect"
)

// resultText is a scalar as typed, and anything else as JSON.
func resultText(n yamlfile.Node) string {
	if text, err := n.Text(); err == nil {
		return text
	}
	return string(n.JSON())
}

// parseResults reads one value, or a list of {args, result}.
func parseResults(n yamlfile.Node, tool string, params []string) ([]agent.Canned, error) {
	if n.IsZero() {
		return nil, nil
	}
	isRule := func(item yamlfile.Node) bool {
		return !item.Get("args").IsZero() || n.IsList() && !item.Get("result").IsZero()
	}
	if !slices.ContainsFunc(n.List(), isRule) {
		return []agent.Canned{{Result: resultText(n)}}, nil
	}
	var results []agent.Canned
	var errs []error
	for _, item := range n.List() {
		f, err := item.Fields("args", "result")
		if err == nil && f["result"].IsZero() {
			err = item.Require("result")
		}
		if last := len(results) - 1; last >= 0 && len(results[last].Args) == 0 && errs[last] == nil {
			err = cmp.Or(err, item.Errorf("this result is never given, since the one above has no args and answers every call; put that one last"))
		}
		args, argsErr := expect.ParseArgs(f["args"], tool, params)
		results, errs = append(results, agent.Canned{Args: args, Result: resultText(f["result"])}), append(errs, cmp.Or(err, argsErr))
	}
	return results, errors.Join(errs...)
}

// withResults returns the tools with an eval's canned results ahead of their own.
func (s *toolset) withResults(n yamlfile.Node) ([]agent.Tool, error) {
	pairs, err := n.Pairs()
	if len(pairs) == 0 || s.params == nil {
		return s.tools, err
	}
	tools := slices.Clone(s.tools)
	var errs []error
	for _, p := range pairs {
		i := slices.IndexFunc(tools, func(t agent.Tool) bool { return t.Name == p.Key })
		if i < 0 {
			errs = append(errs, p.Value.Errorf("there are results for %q, which no tool declares%s", p.Key, s.params.Hint(p.Key)))
			continue
		}
		results, err := parseResults(p.Value, p.Key, s.params[p.Key])
		tools[i].Results, errs = append(results, tools[i].Results...), append(errs, err)
	}
	return tools, errors.Join(errs...)
}
