package store

import (
	"maps"
	"slices"
	"strings"
)

// sentences counts those of a text. An edit is recognized by them, and not by
// lines, since a whole paragraph is often one line that others edit too.
type sentences map[string]int

func sentencesOf(text string) sentences {
	counts := sentences{}
	for _, end := range []string{". ", "! ", "? ", "。"} {
		text = strings.ReplaceAll(text, end, end+"\n")
	}
	for s := range strings.Lines(text) {
		if s = strings.TrimSpace(s); s != "" {
			counts[s]++
		}
	}
	return counts
}

// beyond lists the sentences that s has more often than other has.
func (s sentences) beyond(other sentences) (list []string) {
	for sentence, n := range s {
		if n > other[sentence] {
			list = append(list, sentence)
		}
	}
	return list
}

// An edit is the two sides of a change.
type edit struct{ before, after sentences }

func (e edit) added() []string   { return e.after.beyond(e.before) }
func (e edit) removed() []string { return e.before.beyond(e.after) }

// isIn reports that a text has all that the edit added, and nothing that it removed.
func (e edit) isIn(text sentences) bool {
	return !slices.ContainsFunc(e.added(), func(s string) bool { return text[s] < e.after[s] }) &&
		!slices.ContainsFunc(e.removed(), func(s string) bool { return text[s] > e.after[s] })
}

// brings reports that a fix's edit is in the text after e, and was not before.
func (e edit) brings(fix edit) bool {
	return fix.isIn(e.after) && !fix.isIn(e.before) && (len(fix.added()) > 0 || len(e.rewordings(fix.removed(), fix.after)) == 0)
}

// undoes reports that e took out the last of what a fix added or, if that added
// nothing, put back what it removed.
func (e edit) undoes(fix edit) bool {
	added := fix.added()
	if len(added) == 0 {
		return e.brings(edit{fix.after, fix.before})
	}
	hasAny := func(text sentences) bool {
		return slices.ContainsFunc(added, func(s string) bool { return text[s] > fix.before[s] })
	}
	return hasAny(e.before) && !hasAny(e.after) && len(e.rewordings(added, fix.before)) == 0
}

// rewrites returns a fix's edit as e leaves it: what e made of the sentences that it added stands in for them.
func (e edit) rewrites(fix edit) edit {
	after := maps.Clone(fix.after)
	gone := slices.DeleteFunc(fix.added(), func(s string) bool { return e.after[s] > fix.before[s] })
	for _, s := range gone {
		after[s] = fix.before[s]
	}
	for _, s := range e.rewordings(gone, fix.before) {
		after[s] = 1
	}
	return edit{fix.before, after}
}

// rewordings lists the sentences that e added, other than known ones, which have most of the words of one that is gone.
func (e edit) rewordings(gone []string, known sentences) []string {
	return slices.DeleteFunc(e.added(), func(s string) bool {
		return known[s] > 0 || !slices.ContainsFunc(gone, func(old string) bool {
			was := strings.Fields(old)
			all := len(was)
			kept := slices.DeleteFunc(was, func(word string) bool { return !slices.Contains(strings.Fields(s), word) })
			return 2*len(kept) > all
		})
	})
}
