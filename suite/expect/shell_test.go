package expect_test

import (
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/suite/expect"
)

func TestAnAgentsShellIsRunCommand(t *testing.T) {
	for _, c := range []struct {
		expect, tool, args string
		met                bool
	}{
		{"{called: run_command, args: {command: make test}}", "exec", `{"cmd":"make test"}`, true},
		{"{called: run_command, args: {command: make test}}", "exec", `{"cmd":["bash","-lc","make test"]}`, true},
		{"{called: run_command, args: {command: make test}}", "exec", `{"cmd":["make","test"]}`, true},
		{"{called: run_command, args: {command: make test}}", "other", `{"command":"make test"}`, false},
		{"{called: exec, args: {cmd: ls}}", "exec", `{"cmd":"ls"}`, true},
		{"{not_called: run_command}", "exec", `{"cmd`, false},
		{`{cel: "calls[0].name == 'run_command' && calls[0].args.command == 'ls'"}`, "exec", `{"cmd":"ls"}`, true},
	} {
		n, _ := yamlfile.Parse("evals.yaml", []byte("["+c.expect+"]"))
		s, err := expect.Parse(n, "e", nil)
		if err != nil {
			t.Fatal(err)
		}
		s.Shells = expect.Shells{"exec": "cmd"}
		failure := s.Check(expect.Record{Turns: []llm.Message{{Role: llm.Assistant, Calls: []llm.Call{{Name: c.tool, Args: c.args}}}}})
		if (failure == "") != c.met {
			t.Errorf("%s on %s %s: %q", c.expect, c.tool, c.args, failure)
		}
	}
}
