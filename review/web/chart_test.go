package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
)

func TestTheChartEndsAtTheCurrentRateAfterARevert(t *testing.T) {
	team := newTeam(t, "", "tests")
	team.rates["tests"] = 1e-9
	first := team.head
	_, fixed := team.fix("tests", 0, prompts.Edit{Replace: "Test."})
	check(team.Store.Observe(fixed, team.now.Add(time.Minute)))
	check(team.Store.Observe(first, team.now.Add(2*time.Minute)))
	wantText(t, team.Handler(), "/eval?id=tests", http.StatusOK, "Runs 1", "went back to this text", "measured as a candidate",
		"100% → 0% prompt "+fixed.ID+" → "+first.ID+"; back to an earlier text")
	wantText(t, team.Handler(), "/?state=red", http.StatusOK, "red tests fell from 100%")

	e := must(review.LoadEval(team.Store, "tests", team.Green, 0))
	elsewhere := review.Assess("tests", first.ID, e.Points, team.Green)
	for returned, s := range map[bool]review.Standing{true: e.Standing, false: elsewhere} {
		c := chartOf(s, 0, team.Green)
		if end := c.Levels[len(c.Levels)-1]; end.Tally.Counts != s.Now.Counts || end.Right != 1 || c.Marks[len(c.Marks)-1].Returned != returned {
			t.Errorf("returned %v: the levels are %+v, and the marks %+v", returned, c.Levels, c.Marks)
		}
	}
}
