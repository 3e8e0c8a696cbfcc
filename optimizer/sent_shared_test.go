package optimizer

import (
	"testing"

	"github.com/promptopt/promptopt/suite"
)

func TestWhatAFixtureSendsCountsAsSentAndObserved(t *testing.T) {
	var s sent
	s.add(0, suite.Result{Outcome: suite.Pass, Shared: &suite.Seen{Sent: []string{"a"}, Gaps: []suite.Span{{Part: "a", To: 9}}}})
	s.add(1, suite.Result{Outcome: suite.Pass, Seen: &suite.Seen{Sent: []string{"b"}}, Shared: &suite.Seen{Sent: []string{"c"}}})
	if left := s.unobserved(make([]suite.Eval, 2)); len(left) > 0 || len(s.Text) != 3 || len(s.Text["a"]) != 1 {
		t.Errorf("%d evals are unobserved, and these were sent: %v", len(left), s.Text)
	}
}
