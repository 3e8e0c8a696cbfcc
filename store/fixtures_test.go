package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

var _ optimizer.Journal = (*Store)(nil)

func day(n int) time.Time { return time.Date(2026, 1, 1+n, 3, 0, 0, 0, time.UTC) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func newStore(t testing.TB) *Store {
	s := must(Open(filepath.Join(t.TempDir(), ".promptopt")))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// storeOf returns a store whose file has this content, without opening it.
func storeOf(t testing.TB, content []byte) *Store {
	s := newStore(t)
	ok(t, s.makeDir())
	ok(t, os.WriteFile(s.path(), content, 0o600))
	return s
}

func exported(s *Store) (string, error) {
	var out bytes.Buffer
	err := s.Export(&out)
	return out.String(), err
}

func version(text string) prompts.Version {
	return prompts.New(prompts.Part{Name: "system.md", Text: text})
}

func ended(n int, kind optimizer.Kind, base prompts.Version) optimizer.Run {
	return optimizer.Run{
		ID: fmt.Sprintf("r%07x", n), Kind: kind, Base: base.ID, Model: "simulated",
		Ending: optimizer.Measured, Started: day(n), Updated: day(n),
	}
}

// played makes a trial for each letter: p passes, e is an error, s a skip, and
// any other fails with that letter as its reason.
func played(r optimizer.Run, v prompts.Version, eval, letters string) (list []optimizer.Trial) {
	for _, c := range letters {
		result := suite.Result{Outcome: suite.Fail, Reason: string(c), Usage: llm.Usage{Calls: 1, Input: 10}, Duration: time.Second}
		switch c {
		case 'p':
			result.Outcome, result.Reason = suite.Pass, ""
		case 'e':
			result.Outcome = suite.Error
		case 's':
			result.Outcome = suite.Skip
		}
		result.Transcript.Messages = []llm.Message{{Role: llm.Assistant, Content: fmt.Sprintf("%s %s %c", r.ID, eval, c)}}
		list = append(list, optimizer.Trial{Run: r.ID, Version: v.ID, Eval: eval, Fingerprint: "f", At: r.Started, Result: result})
	}
	return list
}

// night is a run of the suite on a version from the user's files.
func night(n int, v prompts.Version, eval, letters string) optimizer.Entry {
	r := ended(n, optimizer.KindRun, v)
	return optimizer.Entry{Run: r, Versions: []optimizer.Node{{Version: v, At: day(n)}}, Trials: played(r, v, eval, letters)}
}

// prose makes up words, which compress a little worse than English does.
func prose(rng *rand.Rand, size int) string {
	var b strings.Builder
	for b.Len() < size {
		word := uint64(rng.IntN(1+rng.IntN(1+rng.IntN(8000)))+1) * 0x9e3779b97f4a7c15
		for range 2 + word>>61 {
			b.WriteByte('a' + byte(word%26))
			word /= 26
		}
		b.WriteByte(' ')
	}
	return b.String()
}

// bulky is a night of 20 kB transcripts that share nothing.
func bulky(n, count int) optimizer.Entry {
	e := night(n, version("bulky"), "bulk", strings.Repeat("p", count))
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	for i := range e.Trials {
		e.Trials[i].Transcript.Output = prose(rng, 20_000)
	}
	return e
}

// fullFix sets every field that both formats store.
func fullFix() optimizer.Entry {
	base := prompts.New(prompts.Part{Name: "system.md", Text: "Be <brief> & kind.\n"}, prompts.Part{Name: "règles.md", Text: "日本語\n"})
	good := prompts.New(prompts.Part{Name: "system.md", Text: "Be <brief> & kind.\nRun the tests.\n"}, base.Parts[1])
	bad := prompts.New(prompts.Part{Name: "system.md", Text: "Never ask.\n"}, base.Parts[1])
	usage := llm.Usage{Calls: 2, Input: 300, Cached: 100, Output: 40, Dollars: 0.0125, Estimated: true}
	r := optimizer.Run{
		ID: "rf000001", Kind: optimizer.KindFix, Target: "tests", Base: base.ID, Model: "simulated",
		Before: gate.Counts{Pass: 1, Fail: 2, Error: 3, Skip: 4}, Candidate: good.ID, Ending: optimizer.Fixed, Why: "why",
		Cost: optimizer.Cost{Trials: 9, Errors: 1, Attempts: 2, Usage: usage}, Started: day(1), Updated: day(2),
	}
	rich := optimizer.Trial{Run: r.ID, Version: base.ID, Eval: "tests", Fingerprint: "f", At: day(1), Result: suite.Result{
		Outcome: suite.Fail, Reason: "x", Usage: usage, Duration: 1500 * time.Millisecond,
		Transcript: suite.Transcript{
			Messages: []llm.Message{
				{Role: llm.Assistant, Content: "Reading.", Calls: []llm.Call{{ID: "c1", Name: "read_file", Args: `{"path":"a"}`}}},
				{Role: llm.ToolRole, Content: "text", CallID: "c1"},
			},
			Files:  []suite.FileChange{{Path: "a", Content: "new"}, {Path: "b", Deleted: true}},
			Output: "log", EndedEarly: true,
		},
	}}
	settings := gate.Settings{Green: 0.8, Margin: 0.3, Risk: 0.05, Unguarded: true}
	e := optimizer.Entry{
		Run: r,
		Versions: []optimizer.Node{
			{Version: base, At: day(1)},
			{Version: bad, Parent: base.ID, Why: "It asks.", Target: "tests", Run: r.ID, At: day(1)},
			{Version: good, Parent: base.ID, Why: "It is not told to.", Target: "tests", Run: r.ID, At: day(2)},
		},
		Trials: []optimizer.Trial{rich},
		Attempts: []optimizer.Attempt{{
			Run: r.ID, N: 1, Target: "tests", Base: base.ID, Candidate: bad.ID, Diagnosis: "It asks.", Setup: "setup", Refused: true,
			Edits: []prompts.Edit{{File: "system.md", Find: "Be <brief> & kind.", Replace: "Never ask."}}, Reason: "asks fell", At: day(1),
			Report: gate.Report{Verdict: gate.Rejected, Cause: gate.GuardFell, Culprit: "asks", Settings: settings, Evals: []gate.Measure{
				{ID: "asks", Critical: true, Old: gate.Counts{Pass: 200, Fail: 1, Error: 2, Skip: 3}, New: gate.Counts{Fail: 4}, Status: gate.Fell},
			}},
		}, {
			Run: r.ID, N: 2, Target: "tests", Base: base.ID, Candidate: good.ID, Setup: "setup", Reason: "target 3/3", At: day(2),
			Report: gate.Report{Verdict: gate.Accepted, Settings: settings, Evals: []gate.Measure{
				{ID: "tests", Target: true, New: gate.Counts{Pass: 3}, Status: gate.Green},
			}},
		}},
		Ledger: &optimizer.Ledger{Base: base.ID, Target: "tests", Stakes: gate.Stakes{Target: 2, Guards: 1}, Open: []byte(`{"n":3}`)},
	}
	e.Trials = append(e.Trials, played(r, base, "tests", "xes")...)
	e.Trials = append(e.Trials, played(r, bad, "asks", "yy")...)
	e.Trials = append(e.Trials, played(r, good, "tests", "ppp")...)
	return e
}
