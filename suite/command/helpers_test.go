//go:build unix

package command_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
)

const promptText = "You are a careful coding agent.\n"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// A project is a folder with system.md and the files of a txtar archive.
type project struct {
	*testing.T
	command.Options
	dir string
}

func newProject(t *testing.T, archive string) *project {
	p := &project{T: t, dir: t.TempDir()}
	p.Config, p.Prompt = filepath.Join(p.dir, "promptopt.yaml"), []prompts.Spec{{File: "system.md"}}
	p.write("system.md", promptText)
	for _, f := range txtar.Parse([]byte(archive)).Files {
		p.write(f.Name, string(f.Data))
	}
	return p
}

// fromTestdata makes a project of an archive in testdata.
func fromTestdata(t *testing.T, name string) *project {
	data, err := os.ReadFile("testdata/" + name + ".txtar")
	check(t, err)
	return newProject(t, string(data))
}

func (p *project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	check(p.T, os.MkdirAll(filepath.Dir(path), 0o700))
	check(p.T, os.WriteFile(path, []byte(text), 0o700))
}

// version returns the project's prompt with some lines added.
func (p *project) version(added ...string) prompts.Version {
	v, err := prompts.NewSource(p.Prompt).Read(p.dir)
	check(p.T, err)
	for _, line := range added {
		v, err = v.Apply([]prompts.Edit{{Replace: line}})
		check(p.T, err)
	}
	return v
}

func (p *project) tryLoad(s command.Settings, wrap command.Wrapper) (*command.Suite, error) {
	w, err := command.Open(p.Context(), p.Options)
	check(p.T, err)
	p.Cleanup(func() { check(p.T, w.Close()) })
	s.Where, s.Repeatable = "promptopt.yaml:3", true
	return w.Load(p.Context(), s, wrap)
}

func (p *project) load(s command.Settings) *command.Suite {
	p.Helper()
	loaded, err := p.tryLoad(s, nil)
	check(p.T, err)
	return loaded
}

// run makes one batch of the named evals, and returns the results in that order.
func (p *project) run(s *command.Suite, v prompts.Version, names ...string) []suite.Result {
	p.Helper()
	var batch []suite.Request
	for i, name := range names {
		e, err := suite.Find(s.Evals, name)
		check(p.T, err)
		batch = append(batch, suite.Request{Seq: i, Eval: e.ID, Prompt: v})
	}
	results := make([]suite.Result, len(names))
	check(p.T, s.Runner.Run(p.Context(), batch, func(r suite.Result) {
		if results[r.Seq].Outcome != "" {
			p.Errorf("%s was answered twice", names[r.Seq])
		}
		results[r.Seq] = r
	}))
	return results
}

// expect runs one batch. Each row is "eval | outcome | part of the reason | part of the transcript",
// of which the last two may be left out.
func (p *project) expect(s *command.Suite, v prompts.Version, rows ...string) {
	p.Helper()
	var names []string
	for _, row := range rows {
		names = append(names, strings.Split(row, " | ")[0])
	}
	for i, r := range p.run(s, v, names...) {
		want := slices.Concat(strings.Split(rows[i], " | "), []string{"", ""})
		if string(r.Outcome) != want[1] || !strings.Contains(r.Reason, want[2]) || !strings.Contains(r.Transcript.Render(0), want[3]) {
			p.Errorf("want %s\ngot %s: %s\n%s", rows[i], r.Outcome, r.Reason, r.Transcript.Render(0))
		}
	}
}

// tally returns the setting of $TALLY to a file outside the copies, and a way to read its words.
func tally(t *testing.T) (env []string, read func() string) {
	path := filepath.Join(t.TempDir(), "tally")
	return []string{"TALLY=" + path}, func() string {
		data, _ := os.ReadFile(path)
		_ = os.Remove(path)
		return strings.Join(strings.Fields(string(data)), " ")
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func description(t *testing.T, s *command.Suite, name string) string {
	e, err := suite.Find(s.Evals, name)
	check(t, err)
	return e.Description
}

// each is a suite with one shell script for every eval, which is $0.
func each(script string, evals ...string) command.Settings {
	return command.Settings{Runner: "command", Command: []string{"sh", "-c", script, "{eval}"}, Evals: evals}
}
