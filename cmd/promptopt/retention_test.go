package main

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite"
)

func TestRunsPruneOldTranscripts(t *testing.T) {
	model := httptest.NewServer(&simmodel.Server{Behaviour: func(simmodel.Request) simmodel.Reply { return simmodel.Text("Hi.") }})
	defer model.Close()
	for retention, kept := range map[string]bool{"": false, "60d": true, "forever": true} {
		dir, then := t.TempDir(), time.Now().AddDate(0, 0, -31)
		s, err := store.Open(filepath.Join(dir, project.StateDir))
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "promptopt", "-C", dir, "run", "greets")
		cmd.Env = []string{"OPENAI_BASE_URL=" + model.URL, "PROMPTOPT_RETENTION=" + retention}
		if err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/project")), s.Write(optimizer.Entry{
			Run:    optimizer.Run{ID: "r0000001", Kind: optimizer.KindRun, Base: "v", Ending: optimizer.Measured, Started: then, Updated: then},
			Trials: []optimizer.Trial{{Run: "r0000001", Version: "v", Eval: "greets", Result: suite.Result{Outcome: suite.Pass}}},
		}), cmd.Run()); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Trial("r0000001-1"); (err == nil) != kept {
			t.Errorf("retention %q: reading the old trial gave %v", retention, err)
		}
		if points, err := s.Series("greets"); len(points) != 2 {
			t.Errorf("retention %q: the series is %v, %v; want both runs", retention, points, err)
		}
	}
}

// A night runs the base branch's config, but the store is the user's.
func TestANightPrunesByTheWorkTreesRetention(t *testing.T) {
	model := httptest.NewServer(&simmodel.Server{Behaviour: func(simmodel.Request) simmodel.Reply { return simmodel.Text("Hi.") }})
	defer model.Close()
	dir, then := t.TempDir(), time.Now().AddDate(0, 0, -31)
	const script = `echo Be brief. > system.md
echo '{id: greets, input: Hello, expect: [{reply: {contains: Hi}}]}' > evals.yaml
printf 'prompt: system.md\nevals: evals.yaml\nagent: {model: agent}\nbudget: {trials: 50}\n' > promptopt.yaml
git init -qb main && git add system.md evals.yaml promptopt.yaml && git -c user.name=t -c user.email=t@example.com commit -qm base
echo 'retention: forever' >> promptopt.yaml && promptopt nightly`
	s, err := store.Open(filepath.Join(dir, project.StateDir))
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Write(optimizer.Entry{
		Run:    optimizer.Run{ID: "r0000001", Kind: optimizer.KindRun, Base: "v", Ending: optimizer.Measured, Started: then, Updated: then},
		Trials: []optimizer.Trial{{Run: "r0000001", Version: "v", Eval: "greets", Result: suite.Result{Outcome: suite.Pass}}},
	}); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"OPENAI_BASE_URL=" + model.URL, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if _, err := s.Trial("r0000001-1"); err != nil {
		t.Errorf("the old trial: %v", err)
	}
}
