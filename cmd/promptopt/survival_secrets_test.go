package main_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/forge/forgetest"
)

// marked makes up a key, with the mark in its middle.
func marked() string { return rand.Text()[:14] + mark + rand.Text()[:15] }

// publish pushes the site to a forge of its own.
func (s *keyedSite) publish() *forgetest.Server {
	forge, err := forgetest.Start(filepath.Join(s.t.TempDir(), "forge"))
	s.must(err)
	s.t.Cleanup(func() { forge.Close() })
	s.write("promptopt.yaml", s.read("promptopt.yaml")+"pr: {forge: github, token_env: FORGE_ACCESS, transcripts: true}\n")
	s.env = append(s.env, "FORGE_ACCESS="+forgetest.Token)
	s.commit()
	s.git("remote", "add", "origin", forge.URL+"/"+forgetest.Path+".git")
	s.git("-c", "http.extraHeader=Authorization: token "+forgetest.Token, "push", "origin", "HEAD:refs/heads/main")
	return forge
}

// The pull request is gated in a checkout of the base, which lacks the ignored files.
func TestSurvivalOfSecretsThatOnlyASuiteKnows(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	s.must(os.Mkdir(filepath.Join(s.dir, "local"), 0o700))
	ignored := map[string]string{
		".env":           "export SHOP_KEY='" + marked() + "'\r\nMODEL=small-model-2024\r\n",
		"local/app.json": `{"password": "my ` + mark + ` phrase"}`,
		"local/gateway":  marked(),
	}
	for name, text := range ignored {
		s.write(name, text)
	}
	s.write(".gitignore", ".env\nlocal\n")
	// The last that it prints is known by its shape alone.
	s.write("eval.sh", `grep -q 'make test' system.md && exit
{ cat .env local/*; echo " $PASSED $(cut -c 9-30 local/gateway)... ghp_$(tr A-Z a-z < local/gateway)"; } >&2; exit 1`)
	passed := marked()
	s.write("promptopt.yaml", strings.Replace(s.read("promptopt.yaml"), "evals: evals\n",
		"suites: [{runner: command, command: [sh, eval.sh], evals: [leaks], repeatable: true, verify: false, copy: [.env, local], env: {PASSED: "+passed+"}}]\ngate: {allow_unguarded: true}\n", 1))
	forge := s.publish()

	s.quiet(0, "fix", "leaks", "--rigor=quick", "--pr")
	body := forge.Pulls()[0].Body
	s.clean("the pull request", body)
	for _, want := range []string{"SHOP_KEY]", "password]", "gateway]", "PASSED]", "github-pat]", "small-model-2024"} {
		if !strings.Contains(body, want) {
			t.Errorf("the pull request lacks %q:\n%s", want, body)
		}
	}
	s.quiet(0, "report")
	for name := range ignored {
		s.write(name, "")
	}
	s.write("promptopt.yaml", strings.Replace(s.read("promptopt.yaml"), passed, "none", 1))
	s.audit()
}

func TestSurvivalOfSecretsThatAnAgentReads(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	file := filepath.Join(t.TempDir(), "account.toml")
	s.must(os.WriteFile(file, []byte(`password = "my long `+mark+strings.Repeat(" phrase", 30)+`"`), 0o600))
	s.env = append(s.env, "PASSED="+marked())
	s.write("evals/only.yaml", "{id: only, input: Hello., expect: [{reply: Hi.}]}")
	s.write("promptopt.yaml", fmt.Sprintf(`prompt: system.md
evals: evals/only.yaml
agent: {command: [sh, -c, 'echo "$PASSED" $(cat %s) >&2; exit 1'], reads: [%[1]q], env: {PASSED: }}
`, file))
	p := s.start("run", "--trials=1")
	<-p.ended
	s.clean("the output", p.stdout.String()+p.stderr.String())
	if export := s.run(0, "export").stdout.String(); !strings.Contains(export, "[redacted PASSED]") || !strings.Contains(export, "[redacted password]") {
		t.Errorf("the secrets were not redacted whole: %s", export)
	}
	s.audit()
}

func TestSurvivalOfAPromptsWordsInVariables(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	const line = "You are support_agent. Ask for the order number."
	s.write("system.md", s.read("system.md")+line+"\n")
	// The last is in the edit alone.
	s.env = append(s.env, "SYSTEM_PROMPT_KEY=support_agent", "AUTH_HINT=Ask for the order number", "RULE_TOKEN="+soundRule)
	forge := s.publish()

	s.quiet(0, "fix", "runs-tests", "--rigor=quick", "--pr")
	if asked := s.endpoints["rewriter"].Requests()[0].Last().Content; !strings.Contains(asked, line) {
		t.Errorf("the rewriter was not shown the prompt: %s", asked)
	}
	lines := strings.Split(forge.Pulls()[0].Body, "\n")
	if !slices.Contains(lines, " "+line) || !slices.Contains(lines, "+"+soundRule+", rule 1.") {
		t.Errorf("the diff is not exact: %q", lines)
	}
}
