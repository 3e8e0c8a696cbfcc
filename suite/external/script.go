package external

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite/expect"
)

// With its newer models Codex offers one tool, exec, that takes JavaScript such
// as `await tools.exec_command({cmd: "ls"})`.
const (
	scriptTool  = "exec"
	scriptShell = "exec_command"
)

const literal = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`(?:\\\\.|[^`\\\\])*`"

var (
	// nestedCall also matches strings and comments, so as to step over them.
	nestedCall = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)` + literal + `|//[^\n]*|/\*.*?\*/|\btools\.(\w+)\s*\(`)
	})
	commandArgument = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\s*\{\s*(?:["']?\w+["']?\s*:\s*(?:` + literal + `|[\w.]+)\s*,\s*)*?["']?cmd["']?\s*:\s*(` + literal + `)\s*[,}]`)
	})
)

// withScriptsRead replaces each script among some turns by the calls written in it.
func withScriptsRead(turns []llm.Message) []llm.Message {
	turns = slices.Clone(turns)
	for i, m := range turns {
		turns[i].Calls = nil
		for _, c := range m.Calls {
			turns[i].Calls = append(turns[i].Calls, callsInScript(c)...)
		}
	}
	return turns
}

// callsInScript gives the whole script as a command that it cannot read, so
// that a forbidden text is still found.
func callsInScript(c llm.Call) []llm.Call {
	args, _ := expect.Arguments(c)
	script, isText := args["input"].(string)
	if c.Name != scriptTool || !isText {
		return []llm.Call{c}
	}
	var calls []llm.Call
	add := func(name, key, value string) {
		calls = append(calls, llm.Call{ID: c.ID, Name: name, Args: asJSON(object{key: value})})
	}
	unread := strings.Count(script, scriptShell)
	for _, at := range nestedCall().FindAllStringSubmatchIndex(script, -1) {
		switch {
		case at[2] < 0:
		case script[at[2]:at[3]] != scriptShell:
			add(script[at[2]:at[3]], "input", script)
		default:
			add(scriptShell, "cmd", commandAt(script, at[1]))
			unread--
		}
	}
	if unread > 0 {
		add(scriptShell, "cmd", script)
	}
	if len(calls) == 0 {
		return []llm.Call{c}
	}
	return calls
}

func commandAt(script string, offset int) string {
	found := commandArgument().FindStringSubmatch(script[offset:])
	if found == nil || found[1][0] == '`' && strings.Contains(found[1], "${") {
		return script
	}
	var command strings.Builder
	for rest := found[1][1 : len(found[1])-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil { // in JavaScript, any other character stands for itself after a backslash
			var size int
			r, size = utf8.DecodeRuneInString(rest[1:])
			tail = rest[1+size:]
		}
		command.WriteRune(r)
		rest = tail
	}
	return command.String()
}
