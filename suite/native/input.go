package native

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/suite/expect"
)

// A conversation is an eval's input as it is being read.
type conversation struct {
	tools    expect.Tools
	messages []llm.Message
	calls    int
	// waiting holds the ids of the calls that have no result yet.
	waiting []string
}

func parseInput(n yamlfile.Node, tools expect.Tools) ([]llm.Message, error) {
	if !n.IsList() {
		text, err := n.Text()
		if err != nil || strings.TrimSpace(text) == "" {
			return nil, n.Want(`the user's message (in quotes if it holds ": "), or a list of turns`)
		}
		return []llm.Message{{Role: llm.User, Content: text}}, nil
	}
	c := conversation{tools: tools}
	for _, turn := range n.List() {
		if err := c.add(turn); err != nil {
			return nil, err
		}
	}
	if len(c.messages) == 0 || len(c.waiting) > 0 || c.messages[len(c.messages)-1].Role == llm.Assistant {
		return nil, n.Errorf("the conversation must end where the agent is to speak: with a user turn, or a tool turn for each call")
	}
	return c.messages, nil
}

// turnOf reads `role: text` or, as chat APIs spell it, `role` and `content`.
func turnOf(n yamlfile.Node) (llm.Role, yamlfile.Node, error) {
	f, err := n.Fields("user", "assistant", "tool", "calls", "role", "content")
	if err != nil {
		return "", n, err
	}
	var roles []llm.Role
	named, _ := f["role"].Text()
	content := f["content"]
	for _, role := range []llm.Role{llm.User, llm.Assistant, llm.ToolRole} {
		if short := f[string(role)]; !short.IsZero() && f["content"].IsZero() && named == "" {
			roles, content = append(roles, role), short
		} else if named == string(role) {
			roles = append(roles, role)
		}
	}
	if len(f) == 1 && !f["calls"].IsZero() {
		roles = append(roles, llm.Assistant)
	}
	if len(roles) != 1 || roles[0] != llm.Assistant && !f["calls"].IsZero() {
		return "", n, n.Errorf("a turn is one of `user: TEXT`, `assistant: TEXT` (which may have calls) or `tool: RESULT`; the system message is the prompt")
	}
	return roles[0], content, nil
}

func (c *conversation) add(n yamlfile.Node) error {
	role, content, err := turnOf(n)
	if err != nil {
		return err
	}
	m := llm.Message{Role: role}
	switch {
	case role == llm.ToolRole && len(c.waiting) == 0:
		return n.Errorf("this tool turn answers no call; put an assistant turn with calls above it")
	case role == llm.ToolRole:
		m.Content, m.CallID, c.waiting = resultText(content), c.waiting[0], c.waiting[1:]
	case len(c.waiting) > 0:
		return n.Errorf("a call above has no result; add a tool turn for it")
	default:
		err = content.Into(&m.Content)
	}
	for _, item := range n.Get("calls").List() {
		call, callErr := c.call(item)
		m.Calls, err = append(m.Calls, call), cmp.Or(err, callErr)
	}
	if err == nil && role != llm.ToolRole && m.Content == "" && len(m.Calls) == 0 {
		return n.Errorf("this turn is empty; give it text, or remove it")
	}
	c.messages = append(c.messages, m)
	return err
}

func (c *conversation) call(n yamlfile.Node) (llm.Call, error) {
	c.calls++
	call := llm.Call{ID: fmt.Sprintf("past%05d", c.calls), Args: "{}"}
	c.waiting = append(c.waiting, call.ID)
	f, err := n.Fields("name", "args")
	if err = cmp.Or(err, n.Require("name"), f["name"].Into(&call.Name)); err != nil {
		return call, err
	}
	if _, ok := c.tools[call.Name]; !ok && c.tools != nil {
		return call, f["name"].Errorf("the conversation calls %q, which no tool declares%s", call.Name, c.tools.Hint(call.Name))
	}
	if !f["args"].IsEmpty() {
		_, err = f["args"].Pairs()
		call.Args = string(f["args"].JSON())
	}
	return call, err
}
