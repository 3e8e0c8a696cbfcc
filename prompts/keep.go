package prompts

import "strings"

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
