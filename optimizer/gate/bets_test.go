package gate

import (
	"flag"
	"math"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

func drawRate(t *rapid.T, name string) float64 { return rapid.Float64Range(0, 1).Draw(t, name) }

// checkFair computes the exact mean of a bet's factor at every rate on a fine
// grid. It is the step on which the whole promise rests.
func checkFair(t *rapid.T, b bet) {
	for i := range 201 {
		rate := float64(i) / 200
		unknown := -b.size * rate
		if b.side == Old {
			unknown = -unknown
		}
		mean := rate*math.Exp(b.payoff(1).Gain+unknown) + (1-rate)*math.Exp(b.payoff(0).Gain+unknown)
		if b.size < 500 && !(mean <= 1+1e-9) {
			t.Fatalf("%+v multiplies the wealth by %v on average at a rate of %v", b, mean, rate)
		}
	}
	if lost := b.lost().Gain; math.IsNaN(lost) || math.IsInf(lost, 0) || lost > min(b.payoff(0).Gain, b.payoff(1).Gain) {
		t.Fatalf("%+v is booked at %v, which is not its finite worst", b, lost)
	}
}

func TestEveryBetIsFair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rates := [2]float64{drawRate(t, "old"), drawRate(t, "new")}
		plan := planMargin(rates, rapid.Float64Range(0.05, 0.9).Draw(t, "margin"), rapid.Float64Range(0.975, 0.9999).Draw(t, "surest"))
		seen := tally{float64(rapid.IntRange(0, 500).Draw(t, "passes")), float64(rapid.IntRange(0, 500).Draw(t, "fails"))}
		g := Gate{state: State{Level: 20 * drawRate(t, "level"), Scale: 2 * drawRate(t, "scale")}}
		e := &entry{Record: &Record{}, rates: rates, plan: plan, shortfall: 4}
		for _, b := range []bet{plan.bets[Old], plan.bets[New], g.meanBet(e, Old), g.meanBet(e, New), targetBet(seen, rapid.Float64Range(0.5, 0.99).Draw(t, "green"))} {
			checkFair(t, b)
		}
	})
}

func TestEvidenceNeverExceedsTheWealthAnywhereInTheNull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		totals := make([][2]Totals, rapid.IntRange(1, 6).Draw(t, "evals"))
		var wealth, drop float64
		for i := range totals {
			for side := range totals[i] {
				totals[i][side] = Totals{Bet: 30 * drawRate(t, "bet"), Gain: 60*drawRate(t, "gain") - 30}
			}
			p, q := drawRate(t, "p"), drawRate(t, "q")
			drop += p - q
			wealth += totals[i][Old].Gain + totals[i][New].Gain + totals[i][Old].Bet*p - totals[i][New].Bet*q
		}
		if drop <= 0 || drop >= float64(len(totals)) {
			return
		}
		if e := evidence(drop*drawRate(t, "share"), totals...); e > wealth+1e-9 {
			t.Fatalf("the evidence is %v, and the wealth at rates in the null only %v", e, wealth)
		}
	})
}

func TestStakesNeverAddUpToTheRisk(t *testing.T) {
	var count int
	var spent float64
	for range 100_000 {
		spent += stake(&count, 0.05)
	}
	if spent > 0.05 || spent < 0.0499 {
		t.Errorf("100,000 stakes spend %v of a risk of 0.05", spent)
	}
}

func TestInterval(t *testing.T) {
	low, high := Counts{Pass: 8, Fail: 2, Error: 5}.Interval()
	if math.Abs(low-0.4902) > 1e-4 || math.Abs(high-0.9433) > 1e-4 {
		t.Errorf("8/10 gives %v to %v, want 0.4902 to 0.9433", low, high)
	}
	if low, high := (Counts{}).Interval(); low != 0 || high != 1 {
		t.Errorf("no trials give %v to %v, want 0 to 1", low, high)
	}
}
