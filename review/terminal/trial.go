package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite"
)

// Trial shows a transcript as a conversation.
func (p *Printer) Trial(t store.Trial) {
	s := cmp.Or(map[suite.Outcome]style{suite.Pass: green, suite.Fail: red}[t.Outcome], yellow)
	facts := fmt.Sprintf("on %s, %s, %s, %s", t.Version, when(t.At), words.Plural(t.Usage.Tokens(), "token"), review.Duration(t.Duration))
	p.line(p.say(yellow, t.ID), "  ", p.say(bold, t.Eval), "  ", p.say(faint, facts))
	p.line()
	turn := func(who string, s style, text string) {
		p.hang("  "+pad(p.say(s, who), 9), review.Plain(strings.TrimRight(text, "\n")))
	}
	if t.Reason != "" {
		turn(string(t.Outcome), s+strong, t.Reason)
		p.line()
	}
	for i, m := range t.Transcript.Messages {
		agent, calls, tone := "agent", "calls", cyan
		if i < t.Transcript.Scripted {
			agent, calls, tone = "scripted", "scripted", faint
		}
		switch {
		case m.Role == llm.ToolRole:
			turn("result", faint, m.Content)
		case m.Role == llm.Assistant && m.Content != "":
			turn(agent, tone, m.Content)
		case m.Content != "":
			turn(string(m.Role), bold, m.Content)
		}
		for _, c := range m.Calls {
			turn(calls, tone, c.Name+" "+c.Args)
		}
	}
	for _, f := range t.Transcript.Files {
		if f.Deleted {
			turn("deleted", yellow, f.Path)
		} else {
			turn("wrote", yellow, f.Path+"\n"+f.Content)
		}
	}
	if t.Transcript.Output != "" {
		turn("output", faint, t.Transcript.Output)
	}
	if t.Transcript.EndedEarly {
		p.field("", faint, "(ended here, since the outcome was settled)")
	}
	p.line()
	turn(string(t.Outcome), s+strong, t.Reason)
}
