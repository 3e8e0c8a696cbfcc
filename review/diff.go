package review

import (
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
)

// DiffOf compares two versions.
func DiffOf(from, to prompts.Version) Diff {
	d := Diff{From: from.ID, To: to.ID, Unified: prompts.Diff(from, to)}
	for _, c := range prompts.Changes(from, to) {
		d.Parts = append(d.Parts, PartDiff{c.Label, c.Hunks})
	}
	return d
}

// Lines counts the lines that were added and removed.
func (d Diff) Lines() (added, removed int) {
	for _, p := range d.Parts {
		for _, l := range slices.Concat(p.Hunks...) {
			switch l.Op {
			case prompts.Added:
				added++
			case prompts.Removed:
				removed++
			}
		}
	}
	return added, removed
}

// FirstChange is the first line that was added, or else removed.
func (d Diff) FirstChange() string {
	for _, op := range []prompts.Op{prompts.Added, prompts.Removed} {
		for _, part := range d.Parts {
			for _, l := range slices.Concat(part.Hunks...) {
				if l.Op == op && strings.TrimSpace(l.Text) != "" {
					return map[prompts.Op]string{prompts.Removed: "(removes) "}[op] + l.Text
				}
			}
		}
	}
	return ""
}
