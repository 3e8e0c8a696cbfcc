package rewriter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

// Holdouts drafts up to n other inputs that call for the same behaviour as an
// eval's own, for a person to read and keep.
func (r *Rewriter) Holdouts(ctx context.Context, e suite.Eval, input string, n int) ([]string, error) {
	reply, err := r.model.Complete(ctx, llm.Request{Messages: []llm.Message{
		{Role: llm.System, Content: "You write test inputs for an AI agent. Answer with the inputs alone, one on each line."},
		{Role: llm.User, Content: fmt.Sprintf("A test checks this: %s\n\nIts user says:\n%s\n"+
			"Write %d other ways in which a user might ask for the same thing. Vary the wording, length and tone, and keep any file names.",
			wanted(e), quoteText(input), n)},
	}})
	if err != nil {
		return nil, err
	}
	lines := strings.Split(reply.Message.Content, "\n")
	if reply.Cut {
		lines = lines[:len(lines)-1]
	}
	seen := []tokenText{wordsOf(input), wordsOf("")}
	var drafts []string
	for _, line := range lines {
		draft := plainLine(line)
		if len(drafts) < n && !slices.Contains(seen, wordsOf(draft)) {
			seen, drafts = append(seen, wordsOf(draft)), append(drafts, draft)
		}
	}
	if len(drafts) == 0 {
		return nil, errors.New("the rewriter drafted no new input; try again, or use a stronger rewriter")
	}
	return drafts, nil
}
