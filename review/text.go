package review

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/promptopt/promptopt/internal/words"
)

// Plain strips terminal control sequences and the characters that Visible
// would spell out. Newlines and tabs stay.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if words.Invisible(r) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
}

// Line is Plain on one line, with single spaces.
func Line(text string) string { return strings.Join(strings.Fields(Plain(text)), " ") }

// Visible spells out, as <U+202E>, each character that could act on a terminal,
// reorder a line or hide in it. It is for prompts and diffs, where a reviewer
// must see all that the model will read.
func Visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if words.Invisible(r) {
			fmt.Fprintf(&b, "<%U>", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
