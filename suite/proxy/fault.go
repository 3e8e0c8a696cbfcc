package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

// fault says how the service failed a call, or is nil if it did not. Only the
// agent's main conversation can be fatal: it may do well without a side request.
func (c *modelCall) fault(side bool) error {
	if c.upstream.unusable != nil {
		return fmt.Errorf("%w: %w", llm.ErrFatal, c.upstream.unusable)
	}
	cause := c.cause()
	if cause == "" {
		return nil
	}
	text := c.upstream.String() + ": " + suite.Clip(strings.Join(strings.Fields(c.upstream.hideKey(cause)), " "), 400)
	said := strings.ToLower(cause + c.complaint.Raw)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(s string) bool { return strings.Contains(said, s) })
	}
	mend := ""
	switch {
	case says("context_length_exceeded", "maximum context length", "prompt is too long", "input is too long", "exceeds the context",
		"exceeds the available context", "exceed context limit", "maximum model length", "exceeds the maximum number of tokens"):
		return fmt.Errorf("%w: %s", llm.ErrOverflow, text)
	case side:
	case c.status == http.StatusUnauthorized, says("api_key_invalid", "invalid_api_key"):
		mend = "check that " + cmp.Or(c.upstream.keyEnv, "agent.api_key_env names a variable that") + " holds a key for this service"
	case c.status == http.StatusPaymentRequired, says("insufficient_quota", "credit balance is too low", "credit_balance_exhausted", "spend_limit_exceeded"):
		mend = "add credit to the account, or raise its spending limit"
	case c.status == http.StatusNotFound, c.status/100 == 3:
		mend = "check agent.model and agent.base_url, and that the service speaks this agent's protocol"
	}
	if mend != "" {
		return fmt.Errorf("%w: %s; %s", llm.ErrFatal, text, mend)
	}
	return fmt.Errorf("the model service failed: %s", text)
}

func (c *modelCall) cause() string {
	stated := cmp.Or(c.complaint.Get("message").Str, c.complaint.String())
	switch {
	case c.status >= http.StatusMultipleChoices:
		return fmt.Sprintf("HTTP %d: %s", c.status, cmp.Or(stated, string(c.reply), http.StatusText(c.status)))
	case c.complaint.Exists():
		return stated
	case c.whole, c.abandoned:
		return ""
	case c.status == 0:
		return fmt.Sprint(c.err)
	}
	return "the reply was cut short"
}
