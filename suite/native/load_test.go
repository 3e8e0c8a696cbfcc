package native

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/suite"
)

func ids(s suite.Suite) (ids []string) {
	for _, e := range s.Evals {
		ids = append(ids, e.ID)
	}
	return ids
}

func TestMistakesInEvals(t *testing.T) {
	const start = "id: a\ninput: go\n"
	const sound = start + "expect: {reply: x}\n"
	for text, want := range map[string]string{
		start + "expects: []":                                                            `:3: unknown key "expects"; did you mean "expect"?`,
		start + "expect: []":                                                             `:3: "a" expects nothing`,
		start + "expect:\n- called: run_comand":                                          `:4: "a" expects a call to "run_comand", which no tool declares; did you mean "run_command"?`,
		start + "expect:\n- called: run_command\n  args: {comand: x}":                    `:5: run_command has no argument "comand"; did you mean "command"?`,
		start + "expect:\n- called: run_command\n  after: fly":                           `:5: "a" expects a call to "fly"`,
		start + "expect: {file: ../x}":                                                   `:3: "../x" is not inside the workspace`,
		sound + "files: {/etc/x: y}":                                                     `:4: "/etc/x" is not inside the workspace`,
		sound + "files: {a: y, a/b: z}":                                                  `:4: "a" is both a file and a folder`,
		sound + "files: {a: y, ./a: z}":                                                  `:4: the file "a" is given twice`,
		sound + "results: {fly: x}":                                                      `:4: there are results for "fly"`,
		sound + "results: {run_command: [{args: {command: x}}]}":                         `:4: `,
		sound + "results: {run_command: [{result: x}, {args: {command: x}, result: y}]}": `:4: this result is never given`,
		sound + "holdout: [go]":                                                          `:4: this holdout is the same`,
		sound + "holdout: [{id: b}]":                                                     `:4: unknown key "id"`,
		sound + "---\n" + sound:                                                          `:5: the id "a" is already used at e.yaml:1`,
		"id: a#1\ninput: go\nexpect: {reply: x}":                                         `:1: `,
		"id: a\ninput: ' '\nexpect: {reply: x}":                                          `:2: `,
		"id: a\ninput: [{tool: x}]\nexpect: {reply: x}":                                  `:2: this tool turn answers no call`,
		"id: a\ninput: [{assistant: x}]\nexpect: {reply: x}":                             `:2: the conversation must end`,
		"id: a\ninput: [{role: system, content: x}]\nexpect: {reply: x}":                 `:2: a turn is one of`,
	} {
		_, err := load(t, Options{}, "{evals: e.yaml, tools: [run_command]}", map[string]string{"e.yaml": text})
		if err == nil || !strings.HasPrefix(err.Error(), "e.yaml"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestMistakesInConfig(t *testing.T) {
	files := map[string]string{"e.yaml": "{id: a, input: go, expect: {called: get}}", "none/readme.md": "", "blank/e.yaml": "# soon"}
	for config, want := range map[string]string{
		"evals: nowhere":                                             `"nowhere" does not exist`,
		"evals: none":                                                `"none" holds no evals`,
		"evals: blank":                                               `there are no evals here`,
		"evals: '*.json'":                                            `"*.json" holds no evals`,
		"{evals: e.yaml, tools: [read_fil]}":                         `did you mean "read_file"?`,
		"{evals: e.yaml, tools: [t.json]}":                           `"t.json" does not exist`,
		"{evals: e.yaml, tools: [{name: a b}]}":                      `letters`,
		"{evals: e.yaml, tools: [{name: get}, {name: get}]}":         `declared twice`,
		"{evals: e.yaml, tools: [{name: get, parameters: {id: x}}]}": "`type: object`",
	} {
		_, err := load(t, Options{}, config, files)
		if err == nil || !strings.HasPrefix(err.Error(), "promptopt.yaml:1: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot  %v\nwant %s", config, err, want)
		}
	}
}

func TestMistakesAreReportedTogetherAndOnce(t *testing.T) {
	_, err := load(t, Options{}, "evals: evals", map[string]string{
		"evals/a.yaml": "id: a\ninput: go\nholdout: [x, y]\nexpect:\n- reply: {matches: '('}\n- cel: nope",
		"evals/b.yaml": "id: b",
	})
	equal(t, regexp.MustCompile(`(?m)^\S+`).FindAllString(fmt.Sprint(err), -1), []string{"evals/a.yaml:5:", "evals/a.yaml:6:", "evals/b.yaml:1:"})
}

func TestFindingEvals(t *testing.T) {
	files := map[string]string{"e/.#a.yaml": "[", "e/notes.md": "["}
	for id, name := range map[string]string{"a": "e/a.yaml", "b": "e/deep/b.YML", "c": "e/deep/c.json", "d": "[d].yaml"} {
		files[name] = fmt.Sprintf(`{"id": %q, "input": "go", "expect": {"reply": "x"}}`, id)
	}
	for evals, want := range map[string]string{
		"e": "a b c", "./e/": "a b c", "e/*.yaml": "a", "'**/*.json'": "c", "e/d*": "b c", "'[d].yaml'": "d", "[e/deep, e]": "b c a",
	} {
		s, err := load(t, Options{}, "evals: "+evals, files)
		if got := strings.Join(ids(s), " "); got != want {
			t.Errorf("%s: got %q, %v; want %q", evals, got, err, want)
		}
	}
}

func TestHoldouts(t *testing.T) {
	m := script()
	s := mustLoad(t, Options{Model: m}, "", `{id: a, critical: true, input: go, expect: {reply: x}, holdout: [run, {input: walk, expect: {reply: done}}]}`)
	equal(t, ids(s), []string{"a", "a#1", "a#2"})
	last := s.Evals[2]
	equal(t, []any{s.Evals[0].HoldoutOf, last.HoldoutOf, last.Critical, last.Wants}, []any{"", "a", true, []string{`The agent gives a reply equal to "done".`}})
	s.Evals = s.Evals[2:]
	equal(t, run(t, s).Outcome, suite.Pass)
	equal(t, m.requests[0].Messages[1].Content, "walk")
}

func TestFingerprint(t *testing.T) {
	const base = `{id: a, input: go, files: {a: x, b: y}, expect: [{reply: x}]}`
	of := func(o Options, tools, eval string) string { return mustLoad(t, o, tools, eval).Evals[0].Fingerprint }
	first := of(Options{}, "", base)
	equal(t, of(Options{MaxSteps: 20, Judge: script(), JudgeIdentity: "j"}, "",
		"# note\nid: a\ndescription: d\nholdout: [z]\nexpect:\n  - reply: 'x'\nfiles: {b: y, a: x}\ninput: \"go\""), first)
	judged := strings.Replace(base, "reply", "judge", 1)
	seen := map[string]bool{}
	for i, fingerprint := range []string{
		first, of(Options{ModelIdentity: "m"}, "", base), of(Options{MaxSteps: 3}, "", base), of(Options{TimeLimit: 1}, "", base),
		of(Options{}, "[read_file]", base), of(Options{}, "[{name: read_file, description: d}]", base), of(Options{}, "[{name: read_file, result: r}]", base),
		of(Options{}, "", strings.Replace(base, "go", "run", 1)), of(Options{}, "", strings.Replace(base, "b: y", "b: z", 1)),
		of(Options{}, "", judged), of(Options{Judge: script(), JudgeIdentity: "j"}, "", judged),
	} {
		if seen[fingerprint] {
			t.Errorf("change %d is not in the fingerprint", i)
		}
		seen[fingerprint] = true
	}
}

// Each example in the manual is loaded with the tools of the config above it.
func TestManualExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/evals.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(page, -1)
	equal(t, len(blocks) > 5, true)
	tools := ""
	for _, block := range blocks {
		if n, _ := yamlfile.Parse("evals.md", block[1]); n.IsMap() {
			tools = string(n.Get("agent").Get("tools").JSON())
		} else {
			mustLoad(t, Options{}, tools, string(block[1]))
		}
	}
}

func BenchmarkLoad1000(b *testing.B) {
	var evals strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&evals, "- {id: e%d, input: go, files: {a: b}, expect: [{called: run_command, args: {command: {matches: 'go test %d'}}}, {reply: {contains: ok}}]}\n", i, i)
	}
	for b.Loop() {
		mustLoad(b, Options{}, "", evals.String())
	}
}

func TestASchemaIsFoundUnderEachMakersName(t *testing.T) {
	files := map[string]string{"e.yaml": "{id: a, input: go, expect: {called: get, args: {citty: x}}}"}
	for _, key := range []string{"parameters", "input_schema", "inputSchema"} {
		_, err := load(t, Options{}, "{evals: e.yaml, tools: [{name: get, "+key+": {type: object, properties: {city: {type: string}}}}]}", files)
		if err == nil || !strings.Contains(err.Error(), `did you mean "city"?`) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
