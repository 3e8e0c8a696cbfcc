package review_test

import (
	"testing"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

func TestCoverageCountsWhatAFixtureSends(t *testing.T) {
	v := prompts.Version{Parts: []prompts.Part{{Name: "main.md", Text: "Be brief and precise."}, {Name: "plan.md", Text: "Never change a file."}}}
	result := suite.Result{Outcome: suite.Pass, Shared: &suite.Seen{Sent: []string{"main.md"}}}
	c := review.CoverageOf(optimizer.Run{}, v, []suite.Eval{{ID: "a"}}, []optimizer.Trial{{Eval: "a", Result: result}})
	if len(c.Unobserved) != 0 || len(c.Unsent) != 1 || c.Unsent[0].Part != "plan.md" {
		t.Errorf("got %+v, want only plan.md unsent", c)
	}
}
