package rewriter

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

const ruleInstructions = "You write rules for an AI agent's system prompt. Answer with one new rule, as one plain sentence, and nothing else."

// The worked example is from another field than most agents', so that words
// copied from it are easy to see.
const (
	exampleCase = "Wanted: When asked to book a room, the agent looks up the guest with find_guest.\nWrite the rule."
	exampleRule = "When asked to book a room, look up the guest with find_guest."
)

// ruleRequests are asked for in turn, since a small model otherwise repeats itself.
var ruleRequests = [...]string{
	"Write the rule.",
	"Write the rule. Name the tool to call, and what to give it.",
	`Write the rule. Start with "Always".`,
	`Write the rule. Start with "If the user".`,
	`Write the rule. Start with "To".`,
}

// askForRule leaves the prompt and transcripts out, since a small model copies
// from whatever it is shown. The description alone gives the plainest rules, so
// the expectations and the failure are added only on every other turn.
func askForRule(b Brief, room int) llm.Request {
	var w strings.Builder
	turn := len(b.Earlier) - 2
	if turn%2 == 0 && b.Target.Description != "" {
		fmt.Fprintf(&w, "Wanted: %s\n", b.Target.Description)
	} else {
		fmt.Fprintf(&w, "Wanted: %s\n", wanted(b.Target))
		for _, t := range distinct(b.Failing, 1) {
			fmt.Fprintf(&w, "The agent did this instead: %s\n", clip.Middle(whatAgentDid(t), room/4))
		}
	}
	if broke := b.Earlier[len(b.Earlier)-1].Broke; broke != nil {
		fmt.Fprintf(&w, "The rule must be narrow enough to leave this alone: %s\n", cmp.Or(broke.Description, wanted(*broke)))
	}
	if n := len(b.Comments); n > 0 {
		fmt.Fprintf(&w, "A reviewer said of an earlier rule:\n%s", quoteText(clip.Middle(b.Comments[n-1], room/8)))
	}
	w.WriteString(ruleRequests[turn%len(ruleRequests)])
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

// whatAgentDid says what the agent did, where it can without text that could be copied.
func whatAgentDid(t suite.Result) string {
	if calls := t.Transcript.Calls(); len(calls) > 0 {
		return "it called " + calls[0].Name + "."
	}
	if t.Transcript.Reply() != "" {
		return "it answered in words. " + t.Reason
	}
	return t.Reason
}

var lineLabel = regexp.MustCompile(`(?i)^(?:[-*•>][\s\pZ]+|[・•●]\pZ*|\pN+[.)][\s\pZ]+|（?\pN+[．、）]\pZ*|` +
	`\**(?:new |新しい|新|새 )?(?:rule|regel|règle|regla|regra|правило|ルール|規則|规则|규칙)\**\pZ?[:：]\**[\s\pZ]*)+`)

// plainLine strips a line of a reply of its bullet, label and quotation marks.
// It is empty for one that only leads in to the next.
func plainLine(line string) string {
	line = lineLabel.ReplaceAllString(strings.TrimSpace(line), "")
	if m := quotation.FindStringSubmatch(line); m != nil && m[0] == line {
		return quoted(m)
	}
	if strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：") || strings.HasPrefix(line, "```") {
		return ""
	}
	return line
}

func readRule(reply llm.Reply) Answer {
	for line := range strings.Lines(reply.Message.Content) {
		switch rule := plainLine(line); {
		case rule == "":
		case words.Count(rule) < 3 && utf8.RuneCountInString(rule) < 20 || strings.ContainsAny(rule[:1], "{[<"):
			return Answer{Fault: "the answer is not a sentence"}
		case strings.Contains(rule, "find_guest") || strings.Contains(rule, "book_room"):
			return Answer{Fault: "the answer copies the worked example"}
		default:
			return Answer{Edits: []prompts.Edit{{Replace: rule}}}
		}
	}
	return Answer{Fault: "the answer is empty"}
}
