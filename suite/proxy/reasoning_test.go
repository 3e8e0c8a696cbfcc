package proxy_test

import (
	"strings"
	"testing"

	"github.com/promptopt/promptopt/suite/proxy"
)

func TestReasoningIsPassedOnButNotRecorded(t *testing.T) {
	for _, c := range []struct{ path, reply, want string }{
		{"/chat/completions", says("<think>Oslo?</think>Bergen"), "agent: Bergen"},
		{"/chat/completions", says("Close it with </think> too."), "agent: Close it with </think> too."},
		{"/chat/completions", sse(
			`{"choices":[{"delta":{"content":"<thi"}}]}`, `{"choices":[{"delta":{"content":"nk>Oslo?</th"}}]}`,
			`{"choices":[{"delta":{"content":"ink>\n","tool_calls":[{"id":"c","function":{"name":"run"}}]},"finish_reason":"tool_calls"}]}`), "agent calls run {}"},
		{"/chat/completions", sse(`{"choices":[{"delta":{"content":"<think>Oslo, or"},"finish_reason":"length"}]}`), ""},
		{"/responses", sse(
			`{"type":"response.output_item.done","item":{"type":"message","content":[{"text":"Oslo?\n</think>\nBergen"}]}}`,
			`{"type":"response.completed","response":{"id":"r"}}`), "agent: Bergen"},
		{"/messages", sse(
			`{"type":"content_block_delta","delta":{"text":"<thinking>Oslo?</"}}`, `{"type":"content_block_delta","delta":{"text":"thinking>Bergen"}}`,
			`{"type":"message_stop"}`), "agent: Bergen"},
		{"/models/m:generateContent", `{"candidates":[{"content":{"parts":[{"text":"<thought>Oslo?</thought>Bergen"}]},"finishReason":"STOP"}]}`, "agent: Bergen"},
	} {
		tr := open(newProxy(t, canned(c.reply)), "", nil)
		_, passed := post(tr.BaseURL(tr.address, proxy.OpenAI)+c.path, `{"model":"m"}`)
		r := tr.Close()
		wantTurns(t, r, c.want)
		if strings.TrimSpace(passed) != strings.TrimSpace(c.reply) || r.Steps != 1 || r.Usage.Output < 4 {
			t.Errorf("the agent got %q, in %d steps for %+v", passed, r.Steps, r.Usage)
		}
	}
}
