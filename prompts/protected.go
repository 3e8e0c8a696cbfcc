package prompts

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	const name = `[\pL_][\pL\d_]*`
	return regexp.MustCompile(strings.Join([]string{
		`\$\{\{[^{}]*\}\}`,
		`\$\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})+\}`,
		`\{\{\{[^{}"]+\}\}\}`,
		`\{\{\s*[^{}"\s][^{}]*\}\}`,
		`(?s:\{%.*?%\})`,
		`(?s:<%.*?%>)`,
		`\{(?:\d+|` + name + `)(?:\.` + name + `|\[[^\]{}\n]*\]|\([^{}\n]*\))*(?:![rsa])?(?::[^\s{}"',]+)?\}`,
		`\$[A-Za-z_]\w*`,
		`%%`, // matched so that %%s is not taken for %s
		`%(?:\(\w+\)|\[\d+\]|\d+\$)?[+#]?(?:\.\d+)?[sdvqfr]\b`,
	}, "|"))
})

// Placeholders returns the template placeholders in text, each once, in order
// of appearance: {{x}}, {x}, ${x}, $X, %s, {% x %}, <% x %> and their kin. JSON
// examples, prices and percentages are not placeholders.
func Placeholders(text string) []string {
	seen := map[string]bool{"%%": true}
	return slices.DeleteFunc(placeholder().FindAllString(text, -1), func(p string) bool {
		repeat := seen[p]
		seen[p] = true
		return repeat
	})
}

// Kept returns the stretches of text that no edit may change: what stands
// between a line that contains promptopt:keep and one that contains
// promptopt:end-keep. One that is never closed runs to the end.
func Kept(text string) []string {
	var kept []string
	start, offset := -1, 0
	for line := range strings.Lines(text) {
		opens, closes := strings.Contains(line, "promptopt:keep"), strings.Contains(line, "promptopt:end-keep")
		switch {
		case start < 0 && opens && closes:
			kept = append(kept, strings.TrimSuffix(line, "\n"))
		case start < 0 && opens:
			start = offset + len(line)
		case start >= 0 && closes:
			kept, start = append(kept, text[start:offset]), -1
		}
		offset += len(line)
	}
	if start >= 0 {
		kept = append(kept, text[start:])
	}
	return kept
}
