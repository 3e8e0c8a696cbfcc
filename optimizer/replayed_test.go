package optimizer_test

import (
	"errors"
	"testing"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	sim "github.com/promptopt/promptopt/optimizer/simulation"
	"github.com/promptopt/promptopt/suite/replay"
)

// The last of these replays are found after the verdict, among the trials still in flight.
func TestAReplayLeavesNoVerdictAndNothingToGoOnFrom(t *testing.T) {
	whole := steadyWorld(1, 1, 1, 1, 1).Fix(t.Context(), sim.Defaults())
	for after := 1; after < whole.Run.Cost.Trials; after++ {
		w := steadyWorld(1, 1, 1, 1, 1)
		w.Faults.ReplayAfter = after
		r := w.Fix(t.Context(), sim.Defaults())
		if !errors.Is(r.Err, replay.ErrReplayed) || r.Run.Ending != optimizer.Stopped || !r.Run.Void || r.Best != nil {
			t.Fatalf("after %d trials: %+v, %v", after, r.Run, r.Err)
		}
		for _, a := range r.Attempts {
			if a.Report.Verdict != gate.Undecided {
				t.Errorf("after %d trials: %s, %s", after, a.Report.Verdict, a.Reason)
			}
		}
		w.Faults.ReplayAfter = 0
		if again := w.Fix(t.Context(), sim.Defaults()).Run; again.Ending != optimizer.Fixed || len(again.Resumes) > 0 || again.Cost.Attempts == 0 {
			t.Errorf("after %d trials, the rerun gave %+v", after, again)
		}
	}
}
