package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
)

// Undo returns current without the change that led from parent to v. It fails
// when the lines of that change are no longer as v left them.
func Undo(current, parent, v prompts.Version) (prompts.Version, error) {
	if current.ID == v.ID {
		return parent, nil
	}
	sameName := func(a, b prompts.Part) bool { return a.Name == b.Name }
	if !slices.EqualFunc(current.Parts, v.Parts, sameName) || !slices.EqualFunc(parent.Parts, v.Parts, sameName) {
		return prompts.Version{}, errors.New("the prompt has other files or regions than before or after that change")
	}
	parts := slices.Clone(current.Parts)
	for i, p := range parts {
		if parent.Parts[i].Text == v.Parts[i].Text {
			continue
		}
		var ok bool
		if parts[i].Text, ok = undo(p.Text, parent.Parts[i].Text, v.Parts[i].Text); !ok {
			return prompts.Version{}, fmt.Errorf("the lines of %s that it changed are not in the prompt as it left them", p.Name)
		}
	}
	return prompts.New(parts...), nil
}

// A swap takes lines start to end, counted from 0, out of a text and puts others in.
type swap struct {
	start, end int
	put        []string
}

func swaps(from, to string) (list []swap) {
	at, open := 0, false
	for _, l := range prompts.Lines(from, to) {
		if l.Op != prompts.Same && !open {
			list = append(list, swap{start: at, end: at})
		}
		switch open = l.Op != prompts.Same; l.Op {
		case prompts.Same:
			at++
		case prompts.Removed:
			at++
			list[len(list)-1].end = at
		case prompts.Added:
			list[len(list)-1].put = append(list[len(list)-1].put, l.Text)
		}
	}
	return list
}

func undo(current, before, after string) (text string, ok bool) {
	var lines []string
	place := map[int]int{-1: -1} // in current, of each line of after that is still there
	for _, l := range prompts.Lines(after, current) {
		if l.Op == prompts.Same {
			place[l.Old-1] = l.New - 1
		}
		if l.Op != prompts.Removed {
			lines = append(lines, l.Text)
		}
	}
	for _, s := range slices.Backward(swaps(after, before)) {
		at, found := place[s.start]
		if above, stands := place[s.start-1]; stands && s.start == s.end {
			at, found = above+1, true
		}
		for n := s.start; n < s.end; n++ {
			there, stands := place[n]
			found = found && stands && there == at+n-s.start
		}
		// A change that only took lines out may have been undone already.
		if !found || s.start == s.end && slices.Equal(lines[at:min(at+len(s.put), len(lines))], s.put) {
			return "", false
		}
		lines = slices.Replace(lines, at, at+s.end-s.start, s.put...)
	}
	if strings.HasSuffix(current, "\n") {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), true
}
