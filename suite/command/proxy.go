package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/proxy"
	"github.com/promptopt/promptopt/suite/scratch"
)

// Through returns the Wrapper of a suite that has Proxy set, whose processes
// therefore make one trial each.
func Through(p *proxy.Proxy, s Settings) Wrapper {
	return func(_ context.Context, env scratch.Env, v prompts.Version, _ []string) ([]string, func([]suite.Result) error, error) {
		if name := proxy.Redirected(env.Get); name != "" {
			return nil, nil, fmt.Errorf("`proxy` takes the place of %s; move that address from `env` to agent.base_url", name)
		}
		tap := p.Tap(v, nil)
		address, err := tap.Listen()
		if err != nil {
			return nil, nil, err
		}
		direct := strings.TrimPrefix(env.Get("NO_PROXY")+",127.0.0.1", ",")
		return append(tap.Env(address), "NO_PROXY="+direct, "no_proxy="+direct), func(results []suite.Result) error {
			r := tap.Close()
			switch {
			case len(results) == 0:
				return nil
			case errors.Is(r.Fault, llm.ErrFatal):
				return r.Fault
			case r.Stale && !s.Unverified:
				return fmt.Errorf("the text of version %s never reached the model: the agent sent that part of the prompt without the edit; "+
					"it reads a copy, or the edit is in a section that it leaves out (`verify: false` skips this check)", v.ID)
			}
			amend(&results[0], r)
			return nil
		}, nil
	}
}

// amend adds what the proxy saw to what the test reported. A test may well
// pass, or fail, on the silence of a service that is down.
func amend(result *suite.Result, r proxy.Recording) {
	if result.Usage = r.Usage; len(r.Turns) > 0 {
		result.Transcript.Messages = r.Turns
	}
	switch {
	case result.Outcome != suite.Pass && result.Outcome != suite.Fail:
	case errors.Is(r.Fault, llm.ErrOverflow):
		result.Outcome, result.Reason = suite.Fail, "The agent overflowed the model's context."
	case r.Fault != nil:
		result.Outcome, result.Reason = suite.Error, r.Fault.Error()
	case r.Stalled > 0 && r.Stalled > result.Duration/2:
		result.Outcome, result.Reason = suite.Error, "the model service gave no answer before the agent hung up"
	}
}
