package command

import (
	"fmt"
	"slices"
	"strings"
)

// traitLimit is how many characters of a trait an id shows.
const traitLimit = 40

// A trait may tell a test from others of its name: a project, a provider, the value of a variable.
type trait struct{ Kind, Text string }

// named gives each test of a listing an id of its own. An id that no other test
// has stays. Namesakes get the traits that tell them apart, as in
// "greets [lang=French]", and those that are still alike are numbered from the
// second on. The reported name always comes first, so patterns match all of them.
func named(events []*event, clean func(string) string) []test {
	namesakes := map[string][]*event{}
	for _, e := range events {
		namesakes[e.ID] = append(namesakes[e.ID], e)
	}
	kinds, taken := map[string][]string{}, map[string]bool{}
	for name, group := range namesakes {
		kinds[name], taken[name] = tellingKinds(group), len(group) == 1
	}
	tests := make([]test, len(events))
	for i, e := range events {
		t := e.test
		t.Name, t.Order = e.ID, i
		if len(namesakes[t.Name]) > 1 {
			id := t.Name + e.showTraits(kinds[t.Name], clean)
			t.ID = id
			for n := 2; taken[t.ID]; n++ {
				t.ID = fmt.Sprintf("%s #%d", id, n)
			}
			taken[t.ID] = true
		} else if t.Place == "" {
			t.Key = "" // its name finds it, even if its traits vary from run to run
		}
		tests[i] = t
	}
	return tests
}

// tellingKinds returns the kinds of trait that each tell some more of the tests apart.
func tellingKinds(group []*event) (kinds []string) {
	var tried []string
	distinct := 1
	for _, e := range group {
		for _, t := range e.Traits {
			if slices.Contains(tried, t.Kind) {
				continue
			}
			tried = append(tried, t.Kind)
			more, seen := append(slices.Clone(kinds), t.Kind), map[string]bool{}
			for _, other := range group {
				seen[strings.Join(other.traitsOf(more), "\x00")] = true
			}
			if len(seen) > distinct {
				kinds, distinct = more, len(seen)
			}
		}
	}
	return kinds
}

// traitsOf returns a text for each kind, which is empty where the test has none.
func (e *event) traitsOf(kinds []string) []string {
	texts := make([]string, len(kinds))
	for _, t := range e.Traits {
		if i := slices.Index(kinds, t.Kind); i >= 0 {
			texts[i] = t.Text
		}
	}
	return texts
}

func (e *event) showTraits(kinds []string, clean func(string) string) string {
	var shown []string
	for _, text := range e.traitsOf(kinds) {
		chars := []rune(oneLine(clean(text)))
		if len(chars) > traitLimit {
			chars = slices.Concat(chars[:traitLimit/2], []rune("…"), chars[len(chars)-traitLimit/2:])
		}
		if len(chars) > 0 {
			shown = append(shown, string(chars))
		}
	}
	if len(shown) == 0 {
		return ""
	}
	return " [" + strings.Join(shown, ", ") + "]"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// A counter makes keys for tests that only their order tells apart.
type counter map[string]int

func (c counter) next(name string) string {
	c[name]++
	return fmt.Sprintf("%s#%d", name, c[name])
}
