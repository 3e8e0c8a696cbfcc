package rewriter

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

const ruleInstructions = "You write rules for an AI agent's system prompt. Answer with one new rule, as one plain sentence, and nothing else."

// The worked example is from another field than most agents', so that words
// copied from it are easy to see.
const (
	exampleCase = "Wanted: Before it books a room, the agent looks up the guest with find_guest.\n" +
		"The agent did this instead: it called book_room.\n" +
		"Write the rule."
	exampleRule = "When asked to book a room, first call find_guest to look up the guest."
)

// angles are asked for in turn, since a small model otherwise repeats itself.
var angles = [...]string{
	"Write the rule.",
	`Write the rule. Start with "Always".`,
	"Write the rule. Name the tool to call, and what to give it.",
	`Write the rule. Start with "If the user".`,
	`Write the rule. Start with "To".`,
	`Write the rule. Start with "Whenever".`,
}

// askForRule is short and leaves the prompt and transcripts out: a small model
// copies from whatever it is shown.
func askForRule(b Brief, room int) llm.Request {
	var w strings.Builder
	fmt.Fprintf(&w, "Wanted: %s\n", wanted(b.Target))
	if len(b.Failing) > 0 {
		fmt.Fprintf(&w, "The agent did this instead: %s\n", suite.Clip(conduct(b.Failing[0]), room/4))
	}
	if n := len(b.Earlier); n > 0 && b.Earlier[n-1].Broke != nil {
		fmt.Fprintf(&w, "The rule must be narrow enough to leave this alone: %s\n", wanted(*b.Earlier[n-1].Broke))
	}
	w.WriteString(angles[(len(b.Earlier)+len(angles)-2)%len(angles)])
	return llm.Request{Messages: []llm.Message{
		{Role: llm.System, Content: ruleInstructions},
		{Role: llm.User, Content: exampleCase},
		{Role: llm.Assistant, Content: exampleRule},
		{Role: llm.User, Content: w.String()},
	}}
}

func wanted(e suite.Eval) string {
	text := strings.TrimSpace(e.Description + " " + strings.Join(e.Wants, " "))
	if text == "" {
		return e.ID
	}
	return text
}

// conduct says what the agent did, without the particulars where it can.
func conduct(t suite.Result) string {
	if calls := t.Transcript.Calls(); len(calls) > 0 {
		return "it called " + calls[0].Name + "."
	}
	if t.Transcript.Reply() != "" {
		return "it answered in words. " + t.Reason
	}
	return t.Reason
}

var lineLabel = regexp.MustCompile(`(?i)^(?:[-*•>]\s+|\d+[.)]\s+|\**(?:new )?rule\**:\**\s*)+`)

// plainLine strips a line of a reply of its bullet, label and quotation marks.
// It is empty for one that only leads in to the next.
func plainLine(line string) string {
	line = lineLabel.ReplaceAllString(strings.TrimSpace(line), "")
	if inner := strings.Trim(line, `"`); len(inner) == len(line)-2 && !strings.Contains(inner, `"`) {
		return inner
	}
	if strings.HasSuffix(line, ":") || strings.HasPrefix(line, "```") {
		return ""
	}
	return line
}

func readRule(reply llm.Reply) Answer {
	for line := range strings.Lines(afterThinking(reply.Message.Content)) {
		switch rule := plainLine(line); {
		case rule == "":
		case len(strings.Fields(rule)) < 3 && len(rule) < 20 || strings.ContainsAny(rule[:1], "{[<"):
			return Answer{Fault: "the answer is not a sentence"}
		case strings.Contains(rule, "find_guest") || strings.Contains(rule, "book_room"):
			return Answer{Fault: "the answer copies the worked example"}
		default:
			return Answer{Edits: []prompts.Edit{{Replace: rule}}}
		}
	}
	return Answer{Fault: "the answer is empty"}
}
