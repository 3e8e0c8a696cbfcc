package configs

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/optimizer/rewriter"
	"github.com/promptopt/promptopt/prompts"
)

const least = "prompt: system.md\nagent:\n  model: m\n"

func load(t *testing.T, text string, args ...string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Int("concurrency", 0, "")
	flags.String("rigor", "standard", "")
	BindFlag(flags, "concurrency", "concurrency")
	BindFlag(flags, "rigor", "rigor")
	if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), flags.Parse(args)); err != nil {
		t.Fatal(err)
	}
	return Load(path, flags)
}

func mustLoad(t *testing.T, text string, args ...string) *Config {
	t.Helper()
	c, err := load(t, text, args...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("PROMPTOPT_PROMPT", "not-a-setting.md")
	t.Setenv("PROMPTOPT_AGENT", "not a setting either")
	c, m := mustLoad(t, least+"budget:\n"), llm.Endpoint{Model: "m"}
	equal(t, *c, Config{
		Path: c.Path, Dir: filepath.Dir(c.Path), Prompt: []prompts.Spec{{File: "system.md"}},
		Agent: Agent{Endpoint: m, MaxSteps: 20, TimeLimit: 5 * time.Minute}, Rewriter: m, Judge: m,
		Gate: gate.Settings{Green: .8, Margin: .3, Risk: .05}, Budget: optimizer.Budget{Attempts: 20}, Edits: rewriter.Limits{MaxLines: 12, MaxChars: 1500}, Concurrency: 8,
		Nightly: Nightly{Trials: 5}, Daemon: Daemon{"0 3 * * *", "Local", "127.0.0.1:8642"}, Retention: 30 * 24 * time.Hour,
	})
}

func TestSections(t *testing.T) {
	c := mustLoad(t, `
prompt: [a.md, {file: b.ts, region: system}, {file: c.json, key: "[*].description"}]
evals: [x, y]
agent: {model: m, tools: tools.json, max_steps: 3, time_limit: 9s, execute: true, price: {input: 0, output: 0}}
gate: {green: 99%, margin: .1, risk: 0.1 %, allow_unguarded: yes}
budget: {attempts: 2, trials: 1_000, tokens: 2e6, dollars: $2.50, time: 1h}
`)
	equal(t, c.Prompt, []prompts.Spec{{File: "a.md"}, {File: "b.ts", Region: "system"}, {File: "c.json", Key: "[*].description"}})
	equal(t, string(c.Evals.JSON())+string(c.Agent.Tools.JSON()), `["x","y"]"tools.json"`)
	equal(t, []any{c.Agent.MaxSteps, c.Agent.TimeLimit, c.Agent.Execute}, []any{3, 9 * time.Second, true})
	equal(t, c.Gate, gate.Settings{Green: .99, Margin: .1, Risk: .001, Unguarded: true})
	equal(t, c.Budget, optimizer.Budget{Attempts: 2, Trials: 1000, Tokens: 2e6, Dollars: 2.5, Time: time.Hour})
	equal(t, c.HasBudget, true)
}

func TestLayers(t *testing.T) {
	text := least + "concurrency: 2\ngate: {margin: 0.2}\n"
	equal(t, mustLoad(t, text).Concurrency, 2)
	equal(t, mustLoad(t, text).Gate.Margin, .2)
	t.Setenv("PROMPTOPT_CONCURRENCY", "3")
	t.Setenv("PROMPTOPT_BUDGET_TIME", "1m")
	t.Setenv("PROMPTOPT_JUDGE_MODEL", "j")
	c := mustLoad(t, text)
	equal(t, []any{c.Concurrency, c.Budget.Time, c.Judge.Model, c.Rewriter.Model}, []any{3, time.Minute, "j", "m"})
	c = mustLoad(t, text, "--concurrency=4", "--rigor=strict")
	equal(t, []any{c.Concurrency, c.Gate.Margin}, []any{4, .15})

	if _, err := load(t, text, "--rigor=hard"); err == nil || !strings.HasPrefix(err.Error(), "--rigor: ") {
		t.Errorf("got %v", err)
	}
	t.Setenv("PROMPTOPT_BUDGET_TIME", "30")
	if _, err := load(t, text); err == nil || !strings.HasPrefix(err.Error(), "PROMPTOPT_BUDGET_TIME: ") {
		t.Errorf("got %v", err)
	}
}

const inheriting = least + `  base_url: http://a/v1
  api_key_env: A_KEY
  temperature: 0
  extra_body: {Z.b: 1, a: 2}
  price: {input: 1, output: 2, cached: 0.5}
rewriter: {base_url: http://b/v1, temperature: null}
judge: {model: j, api_key_env: J_KEY}
models: [n, {base_url: http://a/v1/}]
`

func TestInheritance(t *testing.T) {
	c := mustLoad(t, inheriting)
	want := llm.Endpoint{
		Model: "m", BaseURL: "http://a/v1", APIKeyEnv: "A_KEY", Temperature: new(0.0),
		ExtraBody: []byte(`{"Z.b":1,"a":2}`), Price: &llm.Price{Input: 1, Output: 2, Cached: new(.5)},
	}
	equal(t, c.Agent.Endpoint, want)
	equal(t, c.Rewriter, llm.Endpoint{Model: "m", BaseURL: "http://b/v1"})
	equal(t, c.Models[1].Price, want.Price)
	want.Model, want.Price = "n", nil
	equal(t, c.Models[0], want)
	want.Model, want.APIKeyEnv = "j", "J_KEY"
	equal(t, c.Judge, want)
}

func TestKeysDoNotFollowAnAddressFromTheEnvironment(t *testing.T) {
	t.Setenv("PROMPTOPT_AGENT_BASE_URL", "http://c/v1")
	c := mustLoad(t, inheriting)
	equal(t, c.Agent.Endpoint, llm.Endpoint{Model: "m", BaseURL: "http://c/v1", Temperature: new(0.0)})
	equal(t, c.Judge, llm.Endpoint{Model: "j", BaseURL: "http://c/v1", Temperature: new(0.0)})
	t.Setenv("PROMPTOPT_AGENT_API_KEY_ENV", "C_KEY")
	c = mustLoad(t, inheriting)
	equal(t, []string{c.Agent.Endpoint.APIKeyEnv, c.Judge.APIKeyEnv, c.Rewriter.APIKeyEnv}, []string{"C_KEY", "C_KEY", ""})
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     ":1: the config names no prompt",
		"prompt: a.md":                         "names no model",
		"prompt: a.md\nevals: e\nrewriter: r":  ":2: evals need a model",
		"prompt: {file: a, region: b, key: c}": "not both",
		"prompt: {file: a.md, region: }":       `"region" must be a name`,
		"prompt: |\n  Be kind.\n  Be brief.":   "on one line",
		least + "budgte: {}":                   `:4: unknown key "budgte"; did you mean "budget"?`,
		least + "  baseURL: x":                 `did you mean "base_url"?`,
		least + "  timeout: 30":                ":4: \"timeout\" must be a time with a unit",
		least + "  api: grpc":                  "one of chat, responses",
		least + "  api_key: sk-SECRET":         ":4: a key must not be in",
		least + "  api_key_env: sk-SECRET":     "name of an environment variable",
		least + "  api_key_env: gsk_SECRET0123456789abcdefghijklmn": "name of an environment variable",
		least + "  base_url: http://u:SECRET@a/v1":                  "password",
		least + "  base_url: localhost:8080":                        "http or https",
		least + "  base_url: ${URL}":                                "not expanded",
		least + "  price: {input: 1}":                               `"output" is missing`,
		least + "  extra_body: [1]":                                 "a mapping",
		least + "gate: {green: 80}":                                 "from 0.5 to 0.99 (or 50% to 99%)",
		least + "gate: {risk: NaN}":                                 "from 0.001 to 0.2",
		least + "budget: {trials: 2.9}":                             "whole number",
		least + "budget: {trials: 1.000}":                           "whole number",
		least + "budget: {dollars: 0}":                              "more than 0",
		least + "budget: {dollars: 5}":                              `"m" has none`,
		least + "concurrency: 0":                                    "from 1 to 1024",
		least + "concurrency: {a: 1}":                               "is a mapping",
	} {
		_, err := load(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), FileName+":") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	root := t.TempDir()
	deep, want := filepath.Join(root, "a", "b"), filepath.Join(root, "promptopt.yml")
	if err := os.MkdirAll(deep, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := Find(deep); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if err := os.WriteFile(want, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Find(deep); got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
