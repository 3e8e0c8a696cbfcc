package coverage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/coverage"
)

// version names its parts p0, p1 and so on, but for those that start with "NAME=".
func version(texts ...string) prompts.Version {
	var parts []prompts.Part
	for i, text := range texts {
		name, rest, named := strings.Cut(text, "=")
		if !named || strings.ContainsAny(name, " \n") {
			name, rest = fmt.Sprint("p", i), text
		}
		parts = append(parts, prompts.Part{Name: name, Text: rest})
	}
	return prompts.New(parts...)
}

// send makes one trial of each request.
func send(v prompts.Version, requests ...string) (m coverage.Map) {
	index := coverage.NewIndex(v)
	for _, request := range requests {
		var seen suite.Seen
		seen.Sent, seen.Gaps = index.Sent(slices.Values(index.Find(request)))
		m.Add(&seen)
	}
	return m
}

const sections = "## Refunds\nRefund only what was paid.\nAsk for the order's number.\n\n## Accounts\nNever close an account.\nAsk twice.\n"

func TestWhatIsLeftUnsent(t *testing.T) {
	type list = []string
	for name, c := range map[string]struct{ parts, requests, want list }{
		"rewrapped":           {list{"Be kind to everyone,\nand brief."}, list{"  Be kind\nto everyone, and brief. Hello"}, nil},
		"filled in":           {list{"Hello {name}, you have ${n} new {thing}s in the box.\nAge: {age}"}, list{"Hello Ann, you have 3 new cards in the box.\nAge: 7"}, nil},
		"only short pieces":   {list{"Q: {q}\nA:"}, list{"Q: why?\nA:"}, nil},
		"another part":        {list{"Be kind.", "Never run a command."}, list{"Be kind."}, list{"Never run a command."}},
		"a word of the user":  {list{"plan", " or ", "Never delete."}, list{"I plan to go, or not. Never delete my files"}, list{"plan", " or ", "Never delete."}},
		"a word of a part":    {list{"You make a plan for the user.", "plan"}, list{"You make a plan for the user."}, list{"plan"}},
		"a word in its place": {list{"You are in ${mode} mode today.", "plan", "edit"}, list{"You are in plan mode today."}, list{"edit"}},
		"parts alike": {
			list{"You are a careful support agent.\nNever refund.", "You are a careful support agent.\nAlways refund."},
			list{"You are a careful support agent.\nAlways refund."},
			list{"You are a careful support agent.\nNever refund."},
		},
		"alike but for a value": {
			list{"Sell the goods of {x}. Never tell a secret.", "Repair the cars of {x}. Never tell a secret."},
			list{"Sell the goods of Acme. Never tell a secret."},
			list{"Repair the cars of {x}. Never tell a secret."},
		},
		"one within another": {list{"Be kind and brief.", "Be kind and brief. Use French."}, list{"Be kind and brief."}, list{"Be kind and brief. Use French."}},
		"one section":        {list{sections}, list{"Refund only what was paid.\nAsk for the order's number."}, list{"## Accounts\nNever close an account.\nAsk twice."}},
		"each section once":  {list{sections}, list{"Refund only what was paid.\nAsk for the order's number.", "Never close an account.\nAsk twice."}, nil},
		"a branch":           {list{"Be kind. {% if a %}Never run it.{% else %}Always run it.{% endif %}"}, list{"Be kind. Always run it."}, list{"Never run it."}},
		"tagged sections":    {list{"<a>\nBe kind.\n</a>\n<b>\nNever run it.\n</b>"}, list{"Be kind."}, list{"<b>\nNever run it.\n</b>"}},
		"a comment":          {list{"<!-- ask Ann before you edit -->\nBe kind."}, list{"Be kind."}, nil},
		"JSON":               {list{`a.json={"model": "gpt-4o", "a": "Be kind.\nUse \u00e9lan.", "b": "Never run it."}`}, list{"Be kind.\nUse élan."}, list{`Never run it."}`}},
		"Japanese":           {list{"あなたは{shop}の担当者です。", "返金はしないでください。"}, list{"あなたは花屋の担当者です。"}, list{"返金はしないでください。"}},
	} {
		v := version(c.parts...)
		sent := send(v, c.requests...)
		var got list
		for _, part := range v.Parts {
			for _, s := range sent.Unsent(part) {
				got = append(got, part.Text[s.From:s.To])
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// Each case edits a prompt of which an agent sends the text up to the bar. A
// slash starts another part.
func TestAChangeIsJudgedByItsOwnText(t *testing.T) {
	const (
		parts = "You are a careful agent.\nNever tell a secret.\n|/You are planning.\nNever change a file.\n"
		file  = "## A\nRefund only what was paid.\nAsk for the number.\n|## B\nNever close an account.\nAsk twice.\n"
		twins = "Be kind to all.\nNever tell a secret.\n|/Be kind to all.\nNever tell a secret.\n"
	)
	for _, c := range []struct {
		prompt, find, replace string
		tested                bool
	}{
		{parts, "Never tell", "Always tell", true},
		{parts, "Never tell", "Tell", true},
		{parts, "Never tell a secret.\n", "", true},
		{parts, "secret.\n", "secret.\nBe brief.\n", true},
		{parts, "secret.", "secret!", true},
		{parts, "You are a careful", "Be brief./You are a careful", true},
		{parts, "Never change", "Always change", false},
		{parts, "Never change a", "Never a", false},
		{parts, "Never change a file.\n", "", false},
		{parts, "file.\n", "file.\nBe brief.\n", false},
		{parts, "file.\n", "file.\nNever tell a secret.\n", false},
		{parts, "file.", "file?", false},
		{parts, "/You are planning.\nNever change a file.\n", "", false},
		{parts, "secret.\n|/You are planning.", "lie.\n|/You are coding.", false},
		{parts, "You are planning.\nNever change a file.", "You are a careful agent.\nNever tell a secret.", false},
		{file, "number.\n", "number.\nBe brief.\n", true},
		{file, "Ask for the number.\n", "", true},
		{file, "## B\n", "## B\nBe brief.\n", false},
		{file, "Never close an account.\n", "", false},
		{file, "## B\nNever close an account.\nAsk twice.\n", "", false},
		{file, "Ask for the number.\n|## B\nNever close an account.\nAsk twice.\n", "Ask for the date.\n|", false},
		{file, "twice.\n", "twice.\nBe brief.\n", false},
		{twins, "Never tell a secret.\n|", "|", true},
		{twins, "|/Be kind to all.\nNever tell a secret.\n", "|/Be kind to all.\n", false},
		{twins, "|/Be kind to all.\nNever tell", "|/Be kind to all.\nTell", false},
	} {
		run := func(prompt string) (prompts.Version, coverage.Map) {
			v := version(strings.Split(strings.ReplaceAll(prompt, "|", ""), "/")...)
			request, _, _ := strings.Cut(prompt, "|")
			return v, send(v, strings.ReplaceAll(request, "/", "\n"))
		}
		before, sentBefore := run(c.prompt)
		after, sentAfter := run(strings.Replace(c.prompt, c.find, c.replace, 1))
		if unsent := coverage.Compare(before, after).Unsent(sentBefore, sentAfter); len(unsent) == 0 != c.tested {
			t.Errorf("%q → %q: unsent %+v", c.find, c.replace, unsent)
		}
	}
}

func FuzzAWholePromptIsAllSent(f *testing.F) {
	f.Add(sections, "Hello {name}.\\n\\u00e9 <!-- x -->")
	f.Fuzz(func(t *testing.T, a, b string) {
		before, after := version(a), version(b)
		whole := func(v prompts.Version) coverage.Map { return coverage.Map{v.Parts[0].Name: nil} }
		if unsent := coverage.Compare(before, after).Unsent(whole(before), whole(after)); len(unsent) > 0 {
			t.Errorf("unsent %+v", unsent)
		}
		for _, s := range send(before, b).Unsent(before.Parts[0]) {
			_ = before.Parts[0].Text[s.From:s.To]
		}
	})
}

func BenchmarkTrial(b *testing.B) {
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "Rule %d: when the user asks for thing %d, check the list first.\n", i, i)
	}
	index := coverage.NewIndex(version(text.String()))
	for b.Loop() {
		index.Sent(slices.Values(index.Find(text.String())))
	}
}
