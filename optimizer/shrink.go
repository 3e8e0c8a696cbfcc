package optimizer

import (
	"context"
	"slices"

	"github.com/promptopt/promptopt/optimizer/rewriter"
)

// tryShrunk gates an edit of several parts without those that the target does
// not need. Such a part may be there for a guard's sake, so the whole edit gets
// its turn if the shrunk one falls.
func (f *fix) tryShrunk(ctx context.Context, brief rewriter.Brief, whole candidate) error {
	wholeHearing := f.enter(whole)
	if works, err := f.worksOnTarget(ctx, wholeHearing); err != nil || !works {
		return f.try(ctx, whole, wholeHearing.after(err), false)
	}
	least, leastHearing := whole, wholeHearing
	for i := len(whole.Edits) - 1; i >= 0 && len(least.Edits) > 1; i-- {
		c := candidate{Diagnosis: whole.Diagnosis, Edits: slices.Delete(slices.Clone(least.Edits), i, i+1)}
		var refused error
		if c.Version, refused = f.vet(brief, c.Edits); refused != nil {
			continue
		}
		h := f.enter(c)
		works, err := f.worksOnTarget(ctx, h)
		if err != nil {
			return f.try(ctx, least, leastHearing.after(err), false)
		}
		if works {
			least, leastHearing = c, h
		}
	}
	if err := f.try(ctx, least, leastHearing, false); err != nil || f.found != nil || leastHearing == wholeHearing {
		return err
	}
	return f.try(ctx, whole, wholeHearing, false)
}

// worksOnTarget takes a hearing through the screen of the targets.
func (f *fix) worksOnTarget(ctx context.Context, h *hearing) (bool, error) {
	err := f.hear(ctx, h, h.gate.TargetsScreened)
	return h.gate.TargetsScreened() && !h.gate.Done(), err
}

// after makes a hearing end at once with err, if there is one, so that its
// candidate is still recorded and kept for a rerun.
func (h *hearing) after(err error) *hearing {
	h.fault = err
	return h
}
