package llm

import (
	"net/http"
	"strings"
)

// statusOverloaded is Anthropic's status for a service that wants fewer calls.
const statusOverloaded = 529

// classify decides what an error means. Wording comes before status, since
// services disagree on that: llama.cpp gives 500 for a missing flag, Gemini 400
// for a bad key, and OpenAI 429 for spent credit. served
// reports that the key is known to be good.
func (s *Service) classify(e apiError, served bool) fault {
	if f, ok := classifyQuota(e); ok {
		return f
	}
	if hint := toolsHint(e); hint != "" {
		return fault{kind: fatal, hint: hint}
	}
	if k, ok := classifyConversation(e); ok {
		return fault{kind: k}
	}
	if e.status >= http.StatusInternalServerError || e.status == http.StatusRequestTimeout || e.status == http.StatusConflict {
		return fault{kind: transient}
	}
	return s.classifySetup(e, served)
}

func classifyQuota(e apiError) (fault, bool) {
	tooMany := e.status == http.StatusTooManyRequests || e.code == "rate_limit_exceeded"
	switch {
	case e.status == http.StatusPaymentRequired, e.says("insufficient_quota", "credit_balance_exhausted",
		"spend_limit_exceeded", "usage_limit_exceeded", "billing_hard_limit_reached", "credit balance is too low"):
		return fault{kind: fatal, hint: "add credit to the account, or raise its spending limit"}, true
	case tooMany && e.says("limit: 0,", "perdayperproject"): // Gemini's
		return fault{kind: fatal, hint: "the plan has no quota left for this model today; raise it, or choose another model"}, true
	case tooMany && e.says("request too large"):
		return fault{kind: refused, hint: "this one call is over the account's rate limit; raise that, or lower max_tokens"}, true
	}
	return fault{kind: limited}, tooMany || e.status == statusOverloaded
}

// toolsHint says how to fix a service that will not call tools, if this is one.
func toolsHint(e apiError) string {
	switch {
	case e.says("--jinja"):
		return "restart llama-server with --jinja"
	case e.says("--enable-auto-tool-choice", "--tool-call-parser"):
		return "restart vLLM with --enable-auto-tool-choice and the model's --tool-call-parser"
	case e.says("does not support tools", "support tool use"):
		return "choose a model that can call tools; in Ollama, its template must list them"
	case e.status/100 == 4 && e.says("use /v1/responses", "only supported in v1/responses", "use the responses api"):
		return "set api: responses"
	}
	return ""
}

// classifyConversation finds the errors that are about one conversation.
func classifyConversation(e apiError) (kind, bool) {
	switch {
	case e.says("context_length_exceeded", "maximum context length", "maximum prompt length", "prompt is too long",
		"input is too long", "exceeds the context", "exceeds the available context", "exceed_context_size",
		"exceed context limit", "greater than the context length", "maximum model length",
		"exceeds the maximum number of tokens", "reduce the length of the messages", "contextwindowexceeded"):
		return overflow, true
	case e.says("error parsing tool call", "tool_use_failed"):
		return garbled, true
	case e.status/100 == 4 && e.says("content_filter", "content_policy", "invalid_prompt", "flagged", "item with id"),
		strings.HasPrefix(e.param, "messages"), strings.HasPrefix(e.param, "input"):
		return refused, true
	}
	return transient, false
}

// classifySetup finds the errors that every call would meet. A refusal that
// it cannot explain is not fatal, so that one odd conversation never ends a run.
func (s *Service) classifySetup(e apiError, served bool) fault {
	switch {
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden && !served, e.refusesKey():
		return fault{kind: fatal, hint: s.keyHint()}
	case e.says("model_not_found", "deploymentnotfound", "not a valid model", "model not exist", "invalid model"),
		e.status == http.StatusNotFound && e.says("model"):
		return fault{kind: fatal, hint: "set model to one that this service has (at Azure, the deployment's name; with Ollama, pull it first)"}
	case e.status == http.StatusNotFound, e.status == http.StatusMethodNotAllowed:
		return fault{kind: fatal, hint: "check base_url, which most often ends in /v1, and that the service has this api"}
	case e.status == http.StatusOK:
		return fault{kind: transient}
	case strings.HasPrefix(e.param, "tools"), e.says("invalid schema for function"):
		return fault{kind: badSetting, hint: "correct that tool's name or parameters"}
	case e.param != "", e.says("unsupported parameter", "unsupported_parameter", "unknown parameter",
		"unrecognized request argument", "does not support thinking", "encrypted content is not supported"):
		return fault{kind: badSetting}
	}
	return fault{kind: unexplained}
}

func (e apiError) refusesKey() bool {
	return e.says("invalid_api_key", "api_key_invalid", "api key not valid", "pass a valid api key", "api key expired", "incorrect api key provided", "invalid x-api-key")
}

func workaroundFor(e apiError) workarounds {
	switch {
	case e.says("max_tokens") && e.says("max_completion_tokens"):
		return wantsMaxCompletionTokens
	case e.param == "include", e.says("encrypted content is not supported"):
		return lacksEncryptedReasoning
	}
	return 0
}

func (s *Service) keyHint() string {
	if s.key.unset != "" {
		return "no key was sent, since " + s.key.unset + " is not set; export it with this service's key"
	}
	if s.key.env == "" {
		return "no key was sent; set api_key_env to the name of the variable that holds this service's key"
	}
	return "check that " + s.key.env + " holds a key for this service and model"
}
