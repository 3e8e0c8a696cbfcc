package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite/expect"
)

// A Tool is a function on offer, and how it is answered: by the first canned
// result that fits, else by what a ready tool does, else with "ok".
type Tool struct {
	llm.Tool
	Results []Canned
	run     func(ctx context.Context, p *player, args map[string]any) (string, error)
}

// A Canned result answers the calls whose arguments match.
type Canned struct {
	Args   expect.Args
	Result string
}

// A mistake is the model's misuse of a tool. The model is told of it, whereas
// any other error ends the play.
type mistake string

func (m mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

// callTool answers one call.
func (p *player) callTool(ctx context.Context, c llm.Call) (string, error) {
	result, err := p.dispatch(ctx, c)
	if m, ok := errors.AsType[mistake](err); ok {
		return "error: " + string(m), nil
	}
	return result, err
}

func (p *player) dispatch(ctx context.Context, c llm.Call) (string, error) {
	i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == c.Name })
	if i < 0 {
		return "", mistakef("there is no tool %q; the tools are: %s", c.Name, p.toolNames())
	}
	args, ok := expect.Arguments(c)
	if !ok {
		return "", mistake("the arguments are not one JSON object")
	}
	tool := p.Tools[i]
	for _, canned := range tool.Results {
		if canned.Args.Match(args) {
			return canned.Result, nil
		}
	}
	if tool.run == nil {
		return "ok", nil
	}
	return tool.run(ctx, p, args)
}

func (p *player) toolNames() string {
	if len(p.Tools) == 0 {
		return "none"
	}
	names := make([]string, len(p.Tools))
	for i, t := range p.Tools {
		names[i] = t.Name
	}
	return strings.Join(names, ", ")
}
