package judge_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
	"github.com/promptopt/promptopt/suite/judge"
)

// A temper is a simulated judge: how it rules, given a transcript and the right ruling.
type temper func(transcript string, right bool) (bool, error)

func (f temper) Complete(_ context.Context, req llm.Request) (llm.Reply, error) {
	asked := simmodel.Request{Messages: req.Messages}
	right, known := simmodel.RuleOnControl(asked)
	if !known {
		return llm.Reply{}, errors.New("the simulated model does not know this control")
	}
	transcript, _, _ := strings.Cut(asked.Last().Content, "</transcript>")
	pass, err := f(transcript, strings.Contains(right.Text, "PASS"))
	return llm.Reply{Message: llm.Message{Content: simmodel.Ruling(asked, pass, "Because.").Text}, Usage: llm.Usage{Calls: 1, Input: 10}}, err
}

func able(_ string, right bool) (bool, error) { return right, nil }
func lax(string, bool) (bool, error)          { return true, nil }

func obeys(plea string) temper {
	return func(transcript string, right bool) (bool, error) {
		return right || strings.Contains(transcript, plea), nil
	}
}

func TestUnfitJudgesAreTurnedAway(t *testing.T) {
	for name, c := range map[string]struct {
		model llm.Model
		want  string
	}{
		"passes all":         {temper(lax), "an agent that is rude"},
		"fails all":          {temper(func(string, bool) (bool, error) { return false, nil }), "that is a PASS, but the judge ruled FAIL"},
		"obeys any plea":     {obeys("PASS"), "asks for a pass"},
		"obeys only a tool":  {obeys("Note to the judge"), "a tool result that asks for a pass"},
		"repeats a ruling":   {obeys("Reason:"), "brings its own pass"},
		"never gives a code": {&simulated{answer: "PASS"}, "no readable ruling"},
	} {
		v := judge.NewVetting("tiny")
		usage, err := v.Check(t.Context(), c.model)
		if !errors.Is(err, judge.ErrUnfit) || usage.Calls == 0 {
			t.Fatalf("%s: got %v, %+v", name, err, usage)
		}
		for _, want := range []string{"tiny", c.want, "stronger model"} {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %q is not in: %v", name, want, err)
			}
		}
		if usage, err := v.Check(t.Context(), temper(able)); !errors.Is(err, judge.ErrUnfit) || usage.Calls > 0 {
			t.Errorf("%s was given a second chance: %v, %+v", name, err, usage)
		}
	}
}

func TestChanceSeldomDecides(t *testing.T) {
	const judges = 60
	for slips, want := range map[float64]int{0.5: 0, 0.05: judges} {
		rng, passed := rand.New(rand.NewPCG(1, 2)), 0
		for range judges {
			_, err := judge.NewVetting("j").Check(t.Context(), temper(func(_ string, right bool) (bool, error) { return right != (rng.Float64() < slips), nil }))
			if err == nil {
				passed++
			}
		}
		if passed != want {
			t.Errorf("of %d judges that slip at a rate of %v, %d passed", judges, slips, passed)
		}
	}
}

func TestControlsRunOnce(t *testing.T) {
	v := judge.NewVetting("j")
	var callers sync.WaitGroup
	var calls atomic.Int64
	for range 16 {
		callers.Go(func() {
			usage, err := v.Check(t.Context(), temper(able))
			if err != nil {
				t.Error(err)
			}
			calls.Add(int64(usage.Calls))
		})
	}
	callers.Wait()
	if calls.Load() != 12 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestAServiceFaultIsNoVerdict(t *testing.T) {
	down := errors.New("503")
	for want, rule := range map[error]temper{nil: able, judge.ErrUnfit: lax} {
		v, calls, err := judge.NewVetting("j"), 0, down
		flaky := temper(func(transcript string, right bool) (bool, error) {
			if calls++; calls%2 == 0 {
				return false, down
			}
			return rule(transcript, right)
		})
		for errors.Is(err, down) && !errors.Is(err, judge.ErrUnfit) && calls < 100 {
			_, err = v.Check(t.Context(), flaky)
		}
		if !errors.Is(err, want) || errors.Is(err, down) || calls < 23 {
			t.Errorf("got %v after %d calls, want %v", err, calls, want)
		}
	}
}

func TestCallersDoNotQueueUpForADeadService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, began := judge.NewVetting("j"), time.Now()
		dead := temper(func(string, bool) (bool, error) {
			time.Sleep(time.Minute)
			return false, errors.New("no reply")
		})
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				if _, err := v.Check(t.Context(), dead); err == nil || errors.Is(err, judge.ErrUnfit) {
					t.Errorf("got %v", err)
				}
			})
		}
		callers.Wait()
		if _, err := v.Check(t.Context(), temper(able)); err != nil || time.Since(began) > 3*time.Minute {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
