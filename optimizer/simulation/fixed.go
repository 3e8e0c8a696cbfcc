package simulation

// A Rule is a fixed-repeat way to accept edits, for comparison. It returns the
// accepted edit's rates, if any, and the trials that it took.
type Rule func(w *World, o Options) (accepted Rates, trials int)

// Repeat runs each eval n times on each prompt, the target first. It accepts
// when the target's share of passes is green and no guard lost more than
// tolerate passes.
func Repeat(n, tolerate int) Rule {
	return func(w *World, o Options) (Rates, int) {
		before := make([]int, len(w.Base))
		for i, rate := range w.Base {
			before[i] = w.passes(rate, n)
		}
		trials := n * len(w.Base)
		for range o.Budget.Attempts {
			r := w.Offer()
			if trials += n; float64(w.passes(r[0], n)) < o.Gate.Green*float64(n) {
				continue
			}
			held := true
			for i := 1; i < len(r); i++ {
				trials += n
				held = before[i]-w.passes(r[i], n) <= tolerate && held
			}
			if held {
				return r, trials
			}
		}
		return nil, trials
	}
}

// BestOf retries a failure, up to n trials in all. It accepts when the target
// passes, and so does each guard that passed before.
func BestOf(n int) Rule {
	return func(w *World, o Options) (Rates, int) {
		trials := 0
		passes := func(rate float64) bool {
			for range n {
				if trials++; w.passes(rate, 1) == 1 {
					return true
				}
			}
			return false
		}
		before := make([]bool, len(w.Base))
		for i, rate := range w.Base {
			before[i] = passes(rate)
		}
		for range o.Budget.Attempts {
			r := w.Offer()
			held := passes(r[0])
			for i := 1; held && i < len(r); i++ {
				held = passes(r[i]) || !before[i]
			}
			if held {
				return r, trials
			}
		}
		return nil, trials
	}
}
