// Package rewriter has a model propose edits to a prompt, and refuses those
// that no reviewer would merge before a trial is spent on them.
package rewriter

import (
	"context"
	"errors"
	"slices"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/coverage"
)

// A Brief is all that the rewriter is told. It holds nothing of any holdout.
type Brief struct {
	Base   prompts.Version
	Target suite.Eval
	Limits Limits
	// Sent is the text of the base that the target sends. It is empty if that is not known.
	Sent coverage.Map
	// Failing and Passing are trials of the target on the base.
	Failing, Passing []suite.Result
	// Earlier is what became of other candidates, oldest first.
	Earlier []Note
	// Comments are what reviewers said of earlier proposals.
	Comments []string
}

// A Note is what became of one candidate.
type Note struct {
	Edits []prompts.Edit
	// Outcome is the verdict and its reason.
	Outcome string
	// Unusable is set when an answer in this run held no edit that applies.
	Unusable bool
	// Broke is the guard that fell, if one did.
	Broke *suite.Eval
	// Example is a failing trial of that guard, or else of the target.
	Example *suite.Result
}

// An Answer is a proposed edit.
type Answer struct {
	Diagnosis string         `json:"diagnosis"`
	Edits     []prompts.Edit `json:"edits"`
	// Fault, if set, says why the model's reply holds no edit.
	Fault string    `json:"-"`
	Usage llm.Usage `json:"-"`
}

// A Rewriter proposes edits by asking a model.
type Rewriter struct{ model llm.Model }

// New returns a rewriter that asks this model.
func New(model llm.Model) *Rewriter { return &Rewriter{model} }

// A form is one way to ask for an edit and to read the reply.
type form struct {
	ask  func(b Brief, room int) llm.Request
	read func(llm.Reply) Answer
}

const (
	// The bytes that each transcript may take. They shrink when the model's context is smaller.
	maxRoom = 6000
	minRoom = 300
)

// Propose makes one attempt. It asks for a patch until two answers running are
// unusable, and from then on for one new rule, which small models can write.
func (r *Rewriter) Propose(ctx context.Context, b Brief) (Answer, error) {
	f := form{askForPatch, readPatch}
	if gaveUpOnPatches(b.Earlier) {
		f = form{askForRule, readRule}
	}
	var usage llm.Usage
	for room := maxRoom; ; room /= 4 {
		reply, err := r.model.Complete(ctx, f.ask(b, room))
		usage.Add(reply.Usage)
		if errors.Is(err, llm.ErrOverflow) && room/4 >= minRoom {
			continue
		}
		if err != nil {
			return Answer{Usage: usage}, err
		}
		answer := f.read(reply)
		if reply.Cut {
			answer = Answer{Fault: "the answer was cut off; write less"}
		}
		answer.Usage = usage
		return answer, nil
	}
}

func gaveUpOnPatches(notes []Note) bool {
	for pair := range len(notes) - 1 {
		if !slices.ContainsFunc(notes[pair:pair+2], func(n Note) bool { return !n.Unusable }) {
			return true
		}
	}
	return false
}

// distinct returns up to n trials, preferring those that fail in different ways.
func distinct(trials []suite.Result, n int) []suite.Result {
	var kept []suite.Result
	for _, t := range trials {
		if len(kept) < n && !slices.ContainsFunc(kept, func(k suite.Result) bool { return k.Reason == t.Reason }) {
			kept = append(kept, t)
		}
	}
	return kept
}

// inputs lists what the user said in some trials.
func inputs(trials []suite.Result) []string {
	var said []string
	for _, t := range trials {
		for _, m := range t.Transcript.Messages {
			if m.Role == llm.User && !slices.Contains(said, m.Content) {
				said = append(said, m.Content)
			}
		}
	}
	return said
}
