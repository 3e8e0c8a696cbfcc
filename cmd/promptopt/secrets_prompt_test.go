package main_test

import (
	"crypto/rand"
	"strings"
	"testing"
)

func TestSurvivalOfAKeyInThePrompt(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	inFile := marked()
	s.write(".env", "SHOP_KEY="+inFile)
	for _, key := range []string{keys["agent"], inFile, "ghp_" + marked(), "postgres://app:" + mark + "-2024@db"} {
		s.write("system.md", "Be brief.\n\nUse "+key+".\n")
		for _, args := range []string{"run", "fix runs-tests"} {
			p := s.run(2, strings.Fields(args)...)
			if s.clean("the refusal", p.stderr.String()); !strings.Contains(p.stderr.String(), "system.md:3: the prompt holds a credential") {
				t.Errorf("%s said %s", args, p.stderr.String())
			}
		}
	}
	for name, endpoint := range s.endpoints {
		if endpoint.Calls() > 0 {
			t.Errorf("the %s was called", name)
		}
	}
	s.clean("the export", s.run(0, "export").stdout.String())

	s.write("system.md", "Keys look like AKIA"+"IOSFODNN7EXAMPLE, and URLs like postgres://user:password@host.\n")
	s.run(0, "run", "greets", "--trials=1")
}

func TestAPublicIDInThePromptIsNoCredential(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	folder, calendar, page := rand.Text(), "c_"+rand.Text(), rand.Text()
	s.write(".env", "DOCS_FOLDER="+folder+"\nCALENDAR="+calendar+"@group.example.com\nHELP_URL=https://example.com/d/"+page+"/edit\n")
	line := "Use the folder " + folder + ", the calendar " + calendar + " and the page " + page + ".\n"
	s.write("system.md", s.read("system.md")+line)
	s.run(0, "fix", "runs-tests", "--rigor=quick", "--apply")
	if prompt := s.read("system.md"); !strings.Contains(prompt, line) || !strings.Contains(prompt, soundRule) {
		t.Errorf("the prompt became %s", prompt)
	}
}

func TestSurvivalOfAKeyInAnEdit(t *testing.T) {
	t.Parallel()
	s := newKeyedSite(t)
	escaped := `ghp_` + strings.Replace(marked(), mark, `\u0061`+"bcdefg", 1)
	s.endpoints["rewriter"].Behaviour = plantedTruth(
		soundRule+" with "+keys["rewriter"], soundRule+" with [redacted JUDGE_KEY]", soundRule+" with "+"ghp_"+marked(), soundRule+" with "+escaped,
		soundRule+", and write [redacted] for names")
	s.run(0, "fix", "runs-tests", "--rigor=quick", "--apply")
	if prompt := s.read("system.md"); !strings.Contains(prompt, "for names, rule 4.") || strings.Contains(prompt, "[redacted ") {
		t.Errorf("the prompt became %s", prompt)
	}
	s.audit()
}
