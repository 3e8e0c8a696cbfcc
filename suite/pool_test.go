package suite_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/replay"
)

// A recorder is a runner that notes its batches.
type recorder struct {
	sync.Mutex
	batches []string
}

func (r *recorder) Run(_ context.Context, batch []suite.Request, emit func(suite.Result)) error {
	var ids []string
	for _, req := range batch {
		ids = append(ids, req.Eval)
	}
	r.Lock()
	r.batches = append(r.batches, strings.Join(ids, "+"))
	r.Unlock()
	for _, req := range batch {
		emit(suite.Result{Seq: req.Seq, Outcome: suite.Fail, Reason: "secret", Transcript: suite.Transcript{
			Messages: []llm.Message{{Role: llm.Assistant, Content: "secret", Calls: []llm.Call{{Name: "secret", Args: "secret"}}}},
			Files:    []suite.FileChange{{Path: "secret", Content: "secret"}},
			Output:   "secret",
		}})
	}
	return nil
}

func TestAPoolBatchesDistinctEvalsOfOneVersionAndRedacts(t *testing.T) {
	var r recorder
	s := suite.Suite{
		Evals: []suite.Eval{{ID: "a"}, {ID: "b"}}, Runner: &r, Batched: true, Parallel: 2,
		Startup: func() (time.Duration, time.Duration) { return time.Second, time.Millisecond },
	}.On("m")
	p := suite.NewPool(t.Context(), 8, strings.NewReplacer("secret", "hidden").Replace, s)
	defer p.Close()
	one, other := prompts.New(prompts.Part{Text: "1"}), prompts.New(prompts.Part{Text: "2"})
	a, b := s.Evals[0], s.Evals[1]
	taken := []bool{p.Offer(0, a, one), p.Offer(1, b, one), p.Offer(2, a, one), p.Offer(3, b, other)}
	if !slices.Equal(taken, []bool{true, true, true, false}) || !p.Spare() {
		t.Fatalf("taken: %v, spare: %v", taken, p.Spare())
	}
	results := 0
	for p.Busy() {
		result, err := p.Wait(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if result != nil {
			results++
			if text := result.Reason + result.Transcript.Render(0); strings.Count(text, "hidden") != 7 {
				t.Errorf("not redacted: %s", text)
			}
		}
	}
	if slices.Sort(r.batches); results != 3 || !slices.Equal(r.batches, []string{"a", "a+b"}) {
		t.Errorf("%d results from the batches %q", results, r.batches)
	}
}

func TestFind(t *testing.T) {
	evals := []suite.Eval{{ID: "runs-tests"}, {ID: "runs-tests#1", HoldoutOf: "runs-tests"}, {ID: "runs-lint"}, {ID: "runs-tests@m"}, {ID: "evals/a.py::test_refund"}}
	for name, want := range map[string]string{
		"tests": "runs-tests", "runs-tests#1": "runs-tests#1", "tests@m": "runs-tests@m",
		"runs": "type more", "test_refnd": `did you mean "test_refund"`, "runs-lnit": `did you mean "runs-lint"`,
	} {
		e, err := suite.Find(evals, name)
		if err == nil && e.ID != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q, %v", name, e.ID, err)
		}
	}
}

// A script is a runner whose trials pass, having shown each of these in turn.
type script []suite.Seen

func (s *script) Run(_ context.Context, batch []suite.Request, emit func(suite.Result)) error {
	seen := (*s)[0]
	*s = (*s)[1:]
	emit(suite.Result{Seq: batch[0].Seq, Outcome: suite.Pass, Seen: &seen})
	return nil
}

func TestACallThatATestHangsUpOnIsNoReplay(t *testing.T) {
	answered := suite.Seen{Steps: 1, Sent: []string{"p"}, Receipts: make([]llm.Receipt, 1)}
	for replays, second := range map[bool]suite.Seen{false: {Sent: []string{"p"}}, true: {}} {
		s := suite.Suite{Evals: []suite.Eval{{ID: "a"}}, Runner: &script{answered, second}}
		p := suite.NewPool(t.Context(), 1, strings.Clone, s)
		var err error
		for seq := range 2 {
			p.Offer(seq, s.Evals[0], prompts.New(prompts.Part{Text: "1"}))
			for err == nil && p.Busy() {
				_, err = p.Wait(t.Context())
			}
		}
		if p.Close(); (err != nil) != replays {
			t.Errorf("after %+v: got %v", second, err)
		}
	}
}

// A fixture is a runner whose only calls belong to no test.
type fixture struct{ llm.Receipt }

func (f fixture) Run(_ context.Context, batch []suite.Request, emit func(suite.Result)) error {
	emit(suite.Result{Seq: batch[0].Seq, Outcome: suite.Pass, Shared: &suite.Seen{Receipts: []llm.Receipt{f.Receipt}}})
	return nil
}

func TestAFixturesCallsAreCheckedForReplays(t *testing.T) {
	s := suite.Suite{Evals: []suite.Eval{{ID: "a"}}, Runner: fixture{llm.Receipt{Source: "m", Hit: "X-Cache: HIT"}}}
	p := suite.NewPool(t.Context(), 1, strings.Clone, s)
	defer p.Close()
	p.Offer(0, s.Evals[0], prompts.New(prompts.Part{Text: "1"}))
	for p.Busy() {
		if r, err := p.Wait(t.Context()); r != nil || err != nil && !errors.Is(err, replay.ErrReplayed) {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}
