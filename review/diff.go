package review

import (
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
)

// DiffOf compares two versions.
func DiffOf(from, to prompts.Version) Diff {
	d := Diff{From: from.ID, To: to.ID, Unified: prompts.Diff(from, to)}
	var names []string
	texts := map[string][2]string{}
	for side, v := range []prompts.Version{from, to} {
		for _, p := range v.Parts {
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
			pair := texts[p.Name]
			pair[side] = p.Text
			texts[p.Name] = pair
		}
	}
	for _, name := range names {
		if hunks := prompts.Hunks(prompts.Lines(texts[name][0], texts[name][1])); len(hunks) > 0 {
			d.Parts = append(d.Parts, PartDiff{name, hunks})
		}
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
