package native

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

const (
	doneEval    = `{id: a, input: go, expect: {reply: done}}`
	stockSchema = `{"type":"object","properties":{"item":{"type":"string"}}}`
	stockHead   = `"name":"stock","description":"old"`
	mcpTool     = `{` + stockHead + `,"title":"Stock","inputSchema":` + stockSchema + `,"outputSchema":` + stockSchema + `,"annotations":{"readOnlyHint":true},"icons":[],"_meta":{}}`
)

// toolLists are as other programs write them, each with the key of its descriptions.
var toolLists = map[string]struct{ text, key string }{
	"MCP":              {`{"tools":[` + mcpTool + `],"nextCursor":"abc","_meta":{}}`, "tools[*].description"},
	"JSON-RPC":         {`{"jsonrpc":"2.0","id":1,"result":{"tools":[` + mcpTool + `],"nextCursor":null}}`, "result.tools[0].description"},
	"pages":            {`[{"jsonrpc":"2.0","id":1,"result":{"tools":[]}},{"jsonrpc":"2.0","id":2,"result":{"tools":[` + mcpTool + `]}}]`, "[1].result.tools[stock].description"},
	"Chat Completions": {`{"model":"m","tool_choice":"auto","tools":[{"type":"function","cache_control":{},"function":{` + stockHead + `,"strict":true,"examples":[],"parameters":` + stockSchema + `}}]}`, "tools[0].function.description"},
	"Responses":        {`[{"type":"function",` + stockHead + `,"strict":null,"defer_loading":false,"parameters":` + stockSchema + `}]`, "[stock].description"},
	"Anthropic":        {`[{"type":"custom",` + stockHead + `,"input_schema":` + stockSchema + `,"cache_control":{"type":"ephemeral"},"input_examples":[{"item":"nails"}]}]`, "[*].description"},
	"Gemini":           {`{"tools":[{"functionDeclarations":[{` + stockHead + `,"behavior":"BLOCKING","parameters":{"type":"OBJECT","properties":{"item":{"type":"STRING"}}},"response":{"type":"STRING"}}]}]}`, "tools[0].functionDeclarations[0].description"},
	"Gemini in Python": {`[{"google_search":null,"function_declarations":[{` + stockHead + `,"parameters":null,"parameters_json_schema":` + stockSchema + `,"response":null}]}]`, "[*].function_declarations[*].description"},
	"no type":          {`{` + stockHead + `,"parameters":{"properties":{"item":{"type":"string"}}}}`, "description"},
}

// sent writes a project, and returns what the model is sent once the prompt's "old" is "new".
// A file whose text starts with -> is a link.
func sent(t *testing.T, config string, files map[string]string, spec prompts.Spec) (llm.Request, error) {
	t.Helper()
	dir, m := t.TempDir(), script()
	files["system.md"], files["e.yaml"] = "Be brief.", doneEval
	for name, text := range files {
		if target, isLink := strings.CutPrefix(text, "->"); !isLink {
			equal(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600), nil)
		} else if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	root, err := yamlfile.Read(filepath.Join(dir, config), config)
	equal(t, err, nil)
	spec.File = strings.ReplaceAll(spec.File, "DIR", filepath.Base(dir))
	base, err := prompts.NewSource([]prompts.Spec{{File: "system.md"}, spec}).Read(dir)
	equal(t, err, nil)
	s, err := Load(Options{Dir: dir, Evals: root.Get("evals"), Tools: root.Get("agent").Get("tools"), Model: m, Prompt: base})
	if err != nil {
		return llm.Request{}, err
	}
	candidate, err := base.Apply([]prompts.Edit{{Find: "old", Replace: "new"}})
	equal(t, err, nil)
	equal(t, s.Runner.Run(t.Context(), []suite.Request{{Eval: "a", Prompt: candidate}}, func(suite.Result) {}), nil)
	return m.requests[0], nil
}

func TestToolListsOfOtherPrograms(t *testing.T) {
	for name, list := range toolLists {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"promptopt.yaml": "{evals: e.yaml, agent: {tools: t.json}}", "t.json": list.text}
			req, err := sent(t, "promptopt.yaml", files, prompts.Spec{File: "t.json", Key: list.key})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, req.Tools, []llm.Tool{{Name: "stock", Description: "new", Parameters: json.RawMessage(stockSchema)}})
			equal(t, req.Messages[0].Content, "Be brief.")

			file, _ := yamlfile.Parse("t.json", []byte(list.text))
			var names []string
			same := MapTools(file, func(tool yamlfile.Node) json.RawMessage {
				names = append(names, toolName(tool))
				return tool.JSON()
			})
			equal(t, []any{names, string(same)}, []any{[]string{"stock"}, list.text})
		})
	}
}

func TestSchemasOfOtherPrograms(t *testing.T) {
	const rich = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","title":"Args","$defs":{"A":{}},"properties":{"z":{"$ref":"#/$defs/A","default":null},"a":true},"x-order":[1]}`
	for written, want := range map[string]string{
		`{"type":"object","properties":{"item":{"type":"STRING"}}}`: stockSchema,
		rich:                                    rich,
		`{"$ref":"#/$defs/A","$defs":{"A":{}}}`: `{"type":"object","$ref":"#/$defs/A","$defs":{"A":{}}}`,
		`{"type":"OBJECT","enum":null,"properties":{"type":{"type":"ARRAY","min_items":"1","items":{"any_of":[{"type":"STRING","enum":["STRING"]}]}},"max_n":{"type":"INTEGER","description":"7"}}}`: `{"type":"object","properties":{"type":{"type":"array","minItems":1,"items":{"anyOf":[{"type":"string","enum":["STRING"]}]}},"max_n":{"type":"integer","description":"7"}}}`,
	} {
		n, _ := yamlfile.Parse("t.json", []byte(written))
		got, err := parseParameters(n)
		equal(t, []any{string(got), err}, []any{want, nil})
	}
}

func TestSlipsInToolsAreStillMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`[{name: a, reslut: x}]`:                                           `did you mean "result"?`,
		`[{name: a, Results: [x]}]`:                                        `did you mean "results"?`,
		`[{name: a, descripton: x}]`:                                       `did you mean "description"?`,
		`[{name: a, paramters: {type: object}}]`:                           `did you mean "parameters"?`,
		`[{name: a, args: {type: object, properties: {b: {}}}}]`:           `unknown key "args"`,
		`[{function: {name: a, result: x}}]`:                               `unknown key "result"`,
		`[{function: {name: a}, description: x}]`:                          `unknown key "description"`,
		`{tools: [{name: a}], results: {a: x}}`:                            `"results" belongs to no tool`,
		`[{type: web_search_20250305, name: web_search}]`:                  `can offer no other tool`,
		`[{type: custom, name: patch, format: {type: text}}]`:              `can offer no other tool`,
		`{jsonrpc: "2.0", id: 1, error: {code: -32601, message: Unknown}}`: `holds no tools`,
	} {
		_, err := load(t, Options{}, "{evals: e.yaml, tools: t.yaml}", map[string]string{"e.yaml": doneEval, "t.yaml": text})
		if err == nil || !strings.HasPrefix(err.Error(), "t.yaml:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
	_, err := load(t, Options{}, "{evals: e.yaml, tools: [{name: a, answer: x}]}", map[string]string{"e.yaml": doneEval})
	if err == nil || !strings.Contains(err.Error(), `unknown key "answer"`) {
		t.Errorf("an unknown key in the config gave %v", err)
	}
}

func TestACannedResultIsNoEnvelope(t *testing.T) {
	s, err := load(t, Options{Model: script(use("shed", "{}"))}, "{evals: e.yaml, tools: t.yaml}", map[string]string{"e.yaml": doneEval, "t.yaml": "{name: shed, result: {tools: [saw]}}"})
	equal(t, err, nil)
	equal(t, toolResults(run(t, s)), []string{`{"tools":["saw"]}`})
}

func TestAPartFindsItsToolHoweverItIsSpelt(t *testing.T) {
	const tools = `[read_file, {name: stock, description: old}]`
	for name, c := range map[string]struct{ config, tools, file, key string }{
		"a .yml config":        {"promptopt.yml", tools, "promptopt.yml", "agent.tools[stock].description"},
		"a link to the config": {"promptopt.yml", tools, "config.yaml", "$.agent.tools.1.description"},
		"dots":                 {"promptopt.yaml", "a/../t.yaml", "./t.yaml", "[1].description"},
		"out and back":         {"promptopt.yaml", "t.yaml", "../DIR/t.yaml", "[*].description"},
		"a part in a link":     {"promptopt.yaml", "t.yaml", "link.yaml", "[*].description"},
		"tools in a link":      {"promptopt.yaml", "link.yaml", "t.yaml", "[*].description"},
		"a # in the name":      {"promptopt.yaml", "t.yaml", "c#.yaml", "[*].description"},
	} {
		t.Run(name, func(t *testing.T) {
			// The evals are the whole folder, in which each of these files must be known for what it is.
			files := map[string]string{c.config: "{evals: ., agent: {tools: " + c.tools + "}}", "config.yaml": "->" + c.config}
			if c.tools != tools {
				files["t.yaml"], files["link.yaml"], files["c#.yaml"] = tools, "->t.yaml", "->t.yaml"
			}
			req, err := sent(t, c.config, files, prompts.Spec{File: c.file, Key: c.key})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, []string{req.Messages[0].Content, req.Tools[1].Description}, []string{"Be brief.", "new"})
		})
	}
}

func TestADescriptionReachesItsAliasesAndNumberedTools(t *testing.T) {
	files := map[string]string{"promptopt.yaml": "{evals: e.yaml, agent: {tools: t.yaml}}", "t.yaml": "- name: '7'\n  description: &d old\n- {name: b, description: *d}\n- {name: c, description: old}\n"}
	req, err := sent(t, "promptopt.yaml", files, prompts.Spec{File: "t.yaml", Key: "[0].description"})
	equal(t, err, nil)
	equal(t, []string{req.Messages[0].Content, req.Tools[0].Description, req.Tools[1].Description, req.Tools[2].Description}, []string{"Be brief.", "new", "new", "old"})
}

func TestOtherPartsAmongToolsAreRefused(t *testing.T) {
	for _, spec := range []prompts.Spec{{File: "promptopt.yml", Key: "agent.model"}, {File: "link.json", Key: "tools[0].title"}, {File: "link.txt"}} {
		files := map[string]string{"promptopt.yml": "{evals: e.yaml, agent: {model: old, tools: t.json}}", "t.json": toolLists["MCP"].text, "link.json": "->t.json", "link.txt": "->t.json"}
		if _, err := sent(t, "promptopt.yml", files, spec); err == nil || !strings.Contains(err.Error(), "no tool's description") {
			t.Errorf("%+v gave %v", spec, err)
		}
	}
	// A version from another checkout may name a file that this one lacks.
	s := mustLoad(t, Options{Model: script()}, "[{name: stock, description: old}]", doneEval)
	v := prompts.New(prompts.Part{Name: "promptopt.yml#agent.tools[stock].description", Text: "new"})
	if err := s.Runner.Run(t.Context(), []suite.Request{{Eval: "a", Prompt: v}}, func(suite.Result) {}); err == nil {
		t.Error("the description was sent as the system prompt")
	}
}
