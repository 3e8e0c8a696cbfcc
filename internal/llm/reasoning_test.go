package llm_test

import (
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/simmodel"
)

func TestReasoningIsTakenOut(t *testing.T) {
	for _, text := range []string{
		"<think>Oslo?</think>Bergen",
		"\n <think>\nOslo?\n</think>\n\nBergen",
		"<think>\r\n\r\n</think>\r\n\r\nBergen",
		"<think> maybe Oslo </think> Bergen",
		"<THINKING>İ Oslo</THINKING> Bergen",
		"<thought>Oslo</thought>Bergen",
		"<reasoning>Oslo</reasoning>Bergen",
		"<seed:think>Oslo</seed:think>Bergen",
		"[THINK]Oslo[/THINK]Bergen",
		"◁think▷Oslo◁/think▷Bergen",
		"<|channel>thought\nOslo<channel|>Bergen",
		"<|channel|>analysis<|message|>Oslo<|end|><|start|>assistant<|channel|>final<|message|>Bergen",
		"<|START_THINKING|>Oslo<|END_THINKING|>Bergen",
		"<|begin_of_thought|>Oslo<|end_of_thought|>Bergen",
		// The template wrote the opening tag.
		"Oslo?\n</think>\n\nBergen",
		"Maybe Oslo</think>Bergen",
		"Oslo, I think. </think> Bergen",
		"Maybe Oslo </think>\nBergen",
		"オスロかな。</think>Bergen",
		"</think>\n\nBergen",
		"They ask about <think> tags. Oslo?\n</think>\nBergen",
		// The reasoning is long-winded.
		"<think>It ends at `</think>`. Oslo?</think>Bergen",
		"<think>```\nOslo\n</think>\nBergen",
		"<think>Oslo?</think>\n<think>No.</think>\nBergen",
		"<think>Oslo?</think><thinking>No.</thinking>Bergen",
		"<think>Oslo?</think>Ber<think>Or Oslo?</think>gen",
		"<think>Oslo?</think>Bergen\n<think>Or was it Oslo",
	} {
		if got := llm.WithoutReasoning(text); got != "Bergen" {
			t.Errorf("%q gave %q", text, got)
		}
	}
	for _, text := range []string{"<think>", "<think>Oslo, or", "<thinking>Oslo</think", "<think>Oslo</think>\n", "Oslo.\n</think>\n\n"} {
		if got := llm.WithoutReasoning(text); got != "" {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestAMentionOfATagIsKept(t *testing.T) {
	for _, text := range []string{
		"Qwen reasons in <think> tags.",
		"Put it between <think> and </think>.",
		"It writes <think>steps</think> and then answers.",
		"It writes <think>Some steps.</think>\nThen it answers.",
		"The closing tag is </think>",
		"Split at </think> and keep the rest.",
		"`</think>` ends it.",
		`{"stop": "</think>"}`,
		"思考は</think>で終わります。",
		"Like this:\n```\nsteps\n</think>\nanswer\n```",
		"Like this:\n<think>\nsteps\n</think>\nanswer",
		"<answer>7</answer><reasoning>It is odd.</reasoning>",
		"<thinker>Rodin</thinker>",
	} {
		for _, written := range []string{text, "<think>Hm.</think>\n" + text} {
			if written != text && strings.Contains(text, "\n<think>") {
				continue // in the tags that it reasons in, that is more reasoning
			}
			if got := llm.WithoutReasoning(written); got != text {
				t.Errorf("%q gave %q", written, got)
			}
		}
	}
}

func TestReasoningGoesBackToTheModelAlone(t *testing.T) {
	call := []llm.Call{{Name: "run", Args: "{}"}}
	for _, api := range []string{"chat", "responses"} {
		for written, want := range map[string]string{"<think>Hm.</think>\nOn it.": "On it.", "<think>Hm.</think>": "", "Hm.\n</think>\nOn it.": "On it.", "<think>Hm": ""} {
			sim := &simmodel.Server{Record: true, Behaviour: func(simmodel.Request) simmodel.Reply { return simmodel.Reply{Text: written, Calls: call} }}
			c := client(t, llm.Endpoint{BaseURL: serve(t, sim), API: api})
			m := complete(t, c, hello()).Message
			complete(t, c, answerCalls(hello(), m))
			sent := sim.Requests()[1].Messages[2]
			if m.Content != want || len(m.Calls) != 1 || sent.Content != written || len(sent.Calls) != 1 {
				t.Errorf("%s: %q was read as %+v, and sent back as %+v", api, written, m, sent)
			}
		}
	}
}

func TestReasoningCountsInAnEstimate(t *testing.T) {
	s := newService(t, ok(`{"choices":[{"message":{"content":"<think>`+strings.Repeat("Hmm ", 100)+`</think>Hi"}}]}`))
	if reply := complete(t, client(t, llm.Endpoint{BaseURL: s.url}), hello()); reply.Message.Content != "Hi" || reply.Usage.Output < 100 {
		t.Errorf("got %+v", reply)
	}
}
