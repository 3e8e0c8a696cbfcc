package command

import (
	"context"
	"fmt"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/proxy"
)

// Observe makes one trial of an eval, and returns the text of the requests that it sent to its model.
func (s *Suite) Observe(ctx context.Context, v prompts.Version, id string) (result suite.Result, sent proxy.Text, err error) {
	if _, known := s.runner.tests[id]; !known {
		return result, "", fmt.Errorf("%s: the suite has no eval %q", s.runner.Where, id)
	}
	err = s.runner.try(ctx, v, []string{id}, nil, func(t trial) { result, sent = t.result, t.job.sent() })
	return result, sent, err
}
