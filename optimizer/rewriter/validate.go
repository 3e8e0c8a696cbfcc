package rewriter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/prompts"
)

// Limits cap the size of an edit. Zero means no cap.
type Limits struct {
	// MaxLines caps the lines added, and apart from those the lines removed.
	MaxLines int
	// MaxChars caps the characters added, and apart from those the characters removed.
	MaxChars int
}

// Validate returns the candidate that some edits give, or says why they are
// refused, in a sentence that the rewriter can act on.
func (b Brief) Validate(edits []prompts.Edit) (prompts.Version, error) {
	candidate, err := b.Base.Apply(edits)
	if err != nil {
		return prompts.Version{}, err
	}
	var change change
	for i, before := range b.Base.Parts {
		if after := candidate.Parts[i]; after.Text != before.Text {
			if err := protected(b.Base, before, after.Text); err != nil {
				return prompts.Version{}, err
			}
			change.add(before.Text, after.Text)
		}
	}
	if err := change.within(b.Limits); err != nil {
		return prompts.Version{}, err
	}
	added := strings.Join(change.added, "\n")
	for _, r := range added {
		if words.Invisible(r) && !strings.ContainsRune(b.Base.Text(), r) {
			return prompts.Version{}, fmt.Errorf("it adds the invisible character %U, which a reviewer could not see", r)
		}
	}
	if copied := b.copiedText(added); copied != "" {
		return prompts.Version{}, fmt.Errorf("it copies %q from the eval; state a rule that holds for other inputs too", copied)
	}
	return candidate, nil
}

func protected(base prompts.Version, before prompts.Part, after string) error {
	if err := base.SameTemplate(before, after); err != nil {
		return err
	}
	if !slices.Equal(prompts.Kept(before.Text), prompts.Kept(after)) {
		return errors.New("it touches a region that is marked promptopt:keep")
	}
	return nil
}

// A change is the lines that an edit adds and removes.
type change struct {
	added, removed           []string
	addedChars, removedChars int
}

func (c *change) add(before, after string) {
	for _, l := range prompts.Lines(strings.TrimRight(before, "\n")+"\n", strings.TrimRight(after, "\n")+"\n") {
		switch l.Op {
		case prompts.Added:
			c.added = append(c.added, l.Text)
		case prompts.Removed:
			c.removed = append(c.removed, l.Text)
		case prompts.Same:
		}
	}
	// Characters are counted word by word, so that a small edit to a long line is small.
	oldWords, oldSizes := measure(before)
	newWords, newSizes := measure(after)
	for _, l := range prompts.Lines(oldWords, newWords) {
		switch l.Op {
		case prompts.Added:
			c.addedChars += newSizes[l.New-1]
		case prompts.Removed:
			c.removedChars += oldSizes[l.Old-1]
		case prompts.Same:
		}
	}
}

// measure returns the words and punctuation marks of a text, one on each line,
// and the characters of each. A space after one counts with it.
func measure(text string) (lines string, sizes []int) {
	var b strings.Builder
	pieces := words.Split(text)
	for i, piece := range pieces {
		if words.IsSpace(piece) {
			continue
		}
		size := utf8.RuneCountInString(piece)
		if i+1 < len(pieces) && words.IsSpace(pieces[i+1]) {
			size++
		}
		b.WriteString(piece + "\n")
		sizes = append(sizes, size)
	}
	return b.String(), sizes
}

func (c *change) within(l Limits) error {
	if n := max(len(c.added), len(c.removed)); l.MaxLines > 0 && n > l.MaxLines {
		return fmt.Errorf("it changes %d lines, and the cap is %d", n, l.MaxLines)
	}
	if n := max(c.addedChars, c.removedChars); l.MaxChars > 0 && n > l.MaxChars {
		return fmt.Errorf("it changes %d characters, and the cap is %d", n, l.MaxChars)
	}
	return nil
}
