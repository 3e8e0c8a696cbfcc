package proxy

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/promptopt/promptopt/prompts"
)

// filled matches what an agent may fill in or take out before it sends a
// prompt: placeholders, comments and imports.
var filled = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$?\{+[^{}]*\}+|\$\w+|%(\(\w+\))?[sdv]|(?s:<!--.*?-->)|@\S+|[{}%\n]`)
})

// passages returns the stretches of some parts that are sent as they stand.
func passages(parts []prompts.Part) []string {
	const shortest = 8 // anything shorter is in most requests by chance
	var all []string
	for _, part := range parts {
		for _, passage := range filled().Split(part.Text, -1) {
			if passage = squeeze(passage); len(passage) >= shortest {
				all = append(all, passage)
			}
		}
	}
	return all
}

// novel returns the passages that saved lacks, or all of them if it lacks none.
func novel(all []string, saved prompts.Version) []string {
	old := squeeze(saved.Text())
	if fresh := slices.DeleteFunc(slices.Clone(all), func(p string) bool { return strings.Contains(old, p) }); len(fresh) > 0 {
		return fresh
	}
	return all
}

func holdsAny(text string, passages []string) bool {
	return slices.ContainsFunc(passages, func(p string) bool { return strings.Contains(text, p) })
}

// allText returns every string of a request, since a prompt may go anywhere in it.
func allText(request []byte) string {
	var b strings.Builder
	var walk func(_, v gjson.Result) bool
	walk = func(_, v gjson.Result) bool {
		if v.Type == gjson.JSON {
			v.ForEach(walk)
		}
		for word := range strings.FieldsSeq(v.Str) {
			b.WriteString(word)
			b.WriteByte(' ')
		}
		return true
	}
	gjson.ParseBytes(request).ForEach(walk)
	return b.String()
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
