package rewriter_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer/rewriter"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A modelFunc is a simulated model.
type modelFunc func(llm.Request) (llm.Reply, error)

func (f modelFunc) Complete(_ context.Context, r llm.Request) (llm.Reply, error) { return f(r) }

func says(text string) modelFunc {
	return func(llm.Request) (llm.Reply, error) { return llm.Reply{Message: llm.Message{Content: text}}, nil }
}

func brief() rewriter.Brief {
	return rewriter.Brief{
		Base: prompts.New(prompts.Part{Name: "system.md", Text: "You help {{user}}.\nSee AGENTS.md.\n# promptopt:keep\nBe kind.\n# promptopt:end-keep\n"}),
		Target: suite.Eval{
			ID: "runs-tests", Description: "After changing code, the agent runs `make test`.",
			Wants: []string{`It calls read_file with path "pager.go", then reads NEWS.md.`},
		},
		Limits: rewriter.Limits{MaxLines: 3, MaxChars: 200},
		Failing: []suite.Result{{Reason: "no call to run_command", Transcript: suite.Transcript{Messages: []llm.Message{
			{Role: llm.User, Content: "Fix the off-by-one in src/pager.go that drops the last page of results, ticket 48213."},
			{Role: llm.Assistant, Calls: []llm.Call{{Name: "read_file", Args: `{"path":"util_io.py"}`}}},
			{Role: llm.User, Content: "Ship it."},
			{Role: llm.User, Content: "Copy prod-db-7 from GitHub to /srv/billing/data."},
			{Role: llm.User, Content: "请修复分页器里的错误。"},
			{Role: llm.Assistant, Content: "I will look before making any changes to the code.", Calls: []llm.Call{{Name: "read_file", Args: "package.json"}}},
		}}}},
	}
}

func TestVet(t *testing.T) {
	for added, refusal := range map[string]string{
		"After changing code, run `make test`, e.g. before you report.":        "",
		"Call read_file first, and see AGENTS.md and NEWS.md.":                 "",
		"When asked to ship it, test first.":                                   "",
		"Check GitHub and package.json before making any changes to the code.": "",
		"Spare prod-db-7.":         `copies "prod-db-7"`,
		"Spare /srv/billing/data.": `copies "srv/billing/data"`,
		"当用户说请修复分页器里的错误时先测试": "copies",
		"Test pager.go.":                                `copies "pager.go"`,
		"Look at util_io.py.":                           `copies "util_io.py"`,
		"Mind ticket 48213.":                            `copies "48213"`,
		"Test whatever drops the last page of results.": `copies "drops the last page of results"`,
		`If the user says "ship it", test.`:             `copies "ship it"`,
		"Pass runs-tests.":                              `copies "runs-tests"`,
		"Greet {{team}}.":                               "invents the placeholder {{team}}",
		"One.\nTwo.\nThree.\nFour.":                     "4 lines",
		strings.Repeat("word ", 50):                     "250 characters",
		"Test\u202e first.":                             "U+202E",
	} {
		_, err := brief().Validate([]prompts.Edit{{Replace: added}})
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("adding %q gave %v, want %q", added, err, refusal)
		}
	}
	for find, refusal := range map[string]string{"{{user}}": "drops the placeholder", "kind": "promptopt:keep"} {
		if _, err := brief().Validate([]prompts.Edit{{Find: find, Replace: " all"}}); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("replacing %q gave %v", find, err)
		}
	}
}

func TestAnswers(t *testing.T) {
	const patch = `{"diagnosis":"d","edits":[{"find":"","replace":"Run the tests first."}]}`
	want := []prompts.Edit{{Replace: "Run the tests first."}}
	small := brief()
	small.Earlier = []rewriter.Note{{Unusable: true}, {Unusable: true}, {}}
	for _, c := range []struct {
		brief  rewriter.Brief
		reply  string
		usable bool
	}{
		{brief(), patch, true},
		{brief(), "Mind the {braces}:\n```json\n" + patch + "\n```", true},
		{brief(), `{"edits":[{"find":"See AGENTS.md."}]}`, false},
		{brief(), "Run the tests first.", false},
		{small, "Here is the rule:\n\n- **Rule:** \"Run the tests first.\"\nIt helps because…", true},
		{small, patch, false},
		{small, "When asked to book a room, call find_guest.", false},
	} {
		a, err := rewriter.New(says(c.reply)).Propose(t.Context(), c.brief)
		if err != nil || c.usable != (a.Fault == "") || c.usable && !reflect.DeepEqual(a.Edits, want) {
			t.Errorf("%q gave %+v, %v", c.reply, a, err)
		}
	}
}

func TestTranscriptsAreCutUntilTheyFit(t *testing.T) {
	b := brief()
	b.Failing[0].Transcript.Output = strings.Repeat("log line\n", 10_000)
	a, err := rewriter.New(modelFunc(func(r llm.Request) (llm.Reply, error) {
		if len(r.Messages[1].Content) > 2500 {
			return llm.Reply{}, llm.ErrOverflow
		}
		if !strings.Contains(r.Messages[1].Content, "> agent calls read_file") {
			t.Errorf("the calls were cut:\n%s", r.Messages[1].Content)
		}
		return llm.Reply{Cut: true}, nil
	})).Propose(t.Context(), b)
	if err != nil || !strings.Contains(a.Fault, "cut off") {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestReviewersCommentsAreQuotedInBothForms(t *testing.T) {
	b := brief()
	b.Comments = []string{"Too long.\nSay less."}
	for _, b.Earlier = range [][]rewriter.Note{nil, {{Unusable: true}, {Unusable: true}}} {
		var asked string
		_, err := rewriter.New(modelFunc(func(r llm.Request) (llm.Reply, error) {
			asked = r.Messages[len(r.Messages)-1].Content
			return llm.Reply{}, nil
		})).Propose(t.Context(), b)
		if err != nil || !strings.Contains(asked, "> Too long.\n> Say less.\n") {
			t.Errorf("asked %q, %v", asked, err)
		}
	}
}
