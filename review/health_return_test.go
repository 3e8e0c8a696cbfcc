package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/store"
)

func TestReturnsToAnOldText(t *testing.T) {
	// "a:move" is a move without a run. A capital is a run on another branch.
	for history, want := range map[string]string{
		"a:0/8 b:25/25 a:move":                   "red 0/8, a→b 100%, b→a 0% back",
		"a:10/10 b:0/5 a:move":                   "steady 10/10, a→b 0%, b→a 100% back",
		"a:10/10 b:0/5 a:5/5":                    "steady 15/15, a→b 0%, b→a 100%",
		"a:10/10 b:10/10 a:move":                 "steady 10/10",
		"a:10/10 b:10/10 a:move c:0/5":           "red 0/5, a→c 0%",
		"a:10/10 b:0/5 a:move c:0/5":             "red 0/5, a→b 0%, b→a 100% back, a→c 0%",
		"a:10/10 b:0/5 a:move c:5/5":             "steady 15/15, a→b 0%, b→a 100% back",
		"a:10/10 b:0/5 a:move c:move":            "unmeasured –, a→b 0%, b→a 100% back",
		"a:0/8 b:25/25 a:move b:move":            "steady 25/25, a→b 100%, b→a 0% back, a→b 100% back",
		"a:0/8 b:25/25 a:move c:0/5 b:5/5":       "steady 30/30, a→b 100%, b→a 0% back, c→b 100% back",
		"a:0/8 M:20/20 b:move a:move":            "red 0/8, a→M 100%",
		"a:0/8 M:20/20":                          "red 0/8, a→M 100%",
		"a:0/8 b:25/25 a:move M:5/5 M:5/5 a:0/5": "red 0/13, a→b 100%, M→a 0%",
	} {
		var points []store.Point
		var moves []store.Move
		for _, p := range runsOf(history) {
			if p.Version != strings.ToUpper(p.Version) {
				moves = slices.Insert(moves, 0, store.Move{Version: p.Version, At: p.At})
			}
			if p.N() > 0 {
				points = append(points, p)
			}
		}
		s := Assess("e", moves[0].Version, points, 0.8, moves...)
		parts := []string{fmt.Sprint(s.Condition, " ", s.Now.Fraction())}
		for _, shift := range s.Shifts {
			parts = append(parts, fmt.Sprintf("%s→%s %s", shift.Prompt.From, shift.Prompt.To, shift.After.Percent()))
			if shift.Returned {
				parts[len(parts)-1] += " back"
			}
		}
		if got := strings.Join(parts, ", "); got != want {
			t.Errorf("%s: %s; want %s", history, got, want)
		}
		if s.Later > 0 && len(s.Shifts) > 0 && s.Caveat() == "" {
			t.Errorf("%s: nothing says why the rate is not that of the last run", history)
		}
	}
}
