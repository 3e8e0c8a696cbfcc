package review

import (
	"testing"
	"time"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

func TestTryingOutAnOpenRequestRevertsNothing(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	base := prompts.New(prompts.Part{Name: "system.md", Text: "Be kind.\n"})
	fixed := prompts.New(prompts.Part{Name: "system.md", Text: "Be kind.\nRun the tests.\n"})
	// The request is opened on day 2. Its edit is in the files from day 4 until day 6.
	for name, c := range map[string]struct {
		updated, ended time.Time
		want           State
	}{
		"merged afterwards":                {day(7), day(8), Merged},
		"merged before, and heard of late": {day(3), day(8), Reverted},
		"merged before, and commented on":  {day(7), day(3), Reverted},
		"merged with no forge to say when": {time.Time{}, day(8), Reverted},
	} {
		s, err := store.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		run := optimizer.Run{ID: "r0000001", Kind: optimizer.KindFix, Target: "x", Base: base.ID, Ending: optimizer.Fixed, Started: day(1)}
		for _, err := range []error{
			s.Write(optimizer.Entry{
				Run:      run,
				Versions: []optimizer.Node{{Version: base, At: day(1)}, {Version: fixed, Parent: base.ID, Target: "x", Run: run.ID, At: day(1)}},
				Attempts: []optimizer.Attempt{{Run: run.ID, N: 1, Target: "x", Base: base.ID, Candidate: fixed.ID, Report: gate.Report{Verdict: gate.Accepted}, At: day(1)}},
			}),
			s.Observe(fixed, day(4)),
			s.Observe(base, day(6)),
			s.PutRequest(store.Request{
				Branch: "b", State: store.RequestMerged, Created: day(2), Updated: c.updated, Ended: c.ended,
				Push: store.Push{Fixes: []store.RequestFix{{Run: run.ID, N: 1}}},
			}),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if v, err := LoadVersion(s, fixed.ID); err != nil || v.State != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, v.State, err, c.want)
		}
	}
}
