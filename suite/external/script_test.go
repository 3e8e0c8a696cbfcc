package external

import (
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite/expect"
)

func TestCallsInScripts(t *testing.T) {
	for script, want := range map[string][]string{
		`text(await tools.exec_command({cmd: "make test"}))`:                                       {"exec_command make test"},
		`await tools.exec_command({ workdir: "a, cmd: 'x'", tty: true, "cmd": 'echo \'é\'\n' })`:   {"exec_command echo 'é'\n"},
		"// it's two\ntools.exec_command({cmd:`a \\$b \\é \\\\`}); tools.apply_patch('tools.x()')": {"exec_command a $b é \\", "apply_patch SCRIPT"},
		`for (const cmd of ["ls", "rm -rf a"]) await tools.exec_command({cmd})`:                    {"exec_command SCRIPT"},
		`tools.exec_command({cmd: "rm " + name})`:                                                  {"exec_command SCRIPT"},
		"tools.exec_command({cmd: `rm ${name}`})":                                                  {"exec_command SCRIPT"},
		`const run = tools["exec_command"]; run({cmd: "ls"})`:                                      {"exec_command SCRIPT"},
		`text(1 + 1)`: {"exec SCRIPT"},
	} {
		var got []string
		for _, c := range callsInScript(llm.Call{Name: "exec", Args: asJSON(object{"input": script})}) {
			args, _ := expect.Arguments(c)
			for _, value := range args {
				got = append(got, c.Name+" "+strings.Replace(value.(string), script, "SCRIPT", 1))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}
