package configs_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/configs"
)

func loadAgent(t *testing.T, agent string) (*configs.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), configs.FileName)
	if err := os.WriteFile(path, []byte("prompt: AGENTS.md\nevals: evals\nagent: "+agent), 0o600); err != nil {
		t.Fatal(err)
	}
	return configs.Load(path, nil)
}

func TestExternalAgent(t *testing.T) {
	for agent, want := range map[string]configs.External{
		"{preset: codex}": {Preset: "codex"},
		"{command: [python3, a.py, 3], env: {Mode: 1, HTTP_TOKEN: }, reads: lib, sandbox: false}": {
			Command: []string{"python3", "a.py", "3"}, Env: []string{"HTTP_TOKEN", "Mode=1"}, Reads: []string{"lib"}, Sandbox: new(false),
		},
	} {
		if c, err := loadAgent(t, agent); err != nil {
			t.Errorf("%s: %v", agent, err)
		} else if !reflect.DeepEqual(*c.Agent.External, want) {
			t.Errorf("%s: got %#v", agent, *c.Agent.External)
		}
	}
}

func TestExternalAgentMistakes(t *testing.T) {
	for agent, want := range map[string]string{
		"{preset: cursor}":                          "one of codex, gemini, claude, opencode",
		"{command: python3 agent.py}":               "no shell splits it",
		"{command: []}":                             "names no program",
		"{model: m, sandbox: true}":                 "set `command` or `preset` too",
		"{preset: codex, temperature: 0}":           "its calls pass unchanged",
		"{preset: codex, env: {OPENAI_API_KEY: }}":  "recording proxy",
		"{preset: codex, env: {TOKEN: $SOMETHING}}": "leave its value empty",
	} {
		if _, err := loadAgent(t, agent); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "promptopt.yaml:3") {
			t.Errorf("%s: got %v, want %q", agent, err, want)
		}
	}
}
