package review

import (
	"testing"

	"github.com/promptopt/promptopt/prompts"
)

func TestUndo(t *testing.T) {
	version := func(text string) prompts.Version { return prompts.New(prompts.Part{Name: "p", Text: text}) }
	for _, c := range []struct{ name, parent, v, current, want string }{
		{"the latest change", "a", "a\nb\n", "a\nb\n", "a"},
		{"an addition under later ones", "a\n", "a\nb\n", "top\na\nb\nc\n", "top\na\nc\n"},
		{"two replacements", "a\nb\nc\n", "A\nb\nC\n", "A\nx\nb\nC", "a\nx\nb\nc"},
		{"a removal", "a\nb\nc\n", "a\nc\n", "z\na\nc\n", "z\na\nb\nc\n"},
		{"a removal at the top", "a\nb\n", "b\n", "b\nc\n", "a\nb\nc\n"},
		{"a removal that is undone", "a\nb\nc\n", "a\nc\n", "z\na\nb\nc\n", ""},
		{"a line edited since", "a\n", "a\nb\n", "a\nB\n", ""},
		{"lines parted since", "a\n", "a\nb\nc\n", "a\nb\nx\nc\n", ""},
	} {
		got, err := Undo(version(c.current), version(c.parent), version(c.v))
		if got.Text() != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v; want %q", c.name, got.Text(), err, c.want)
		}
	}
}

func TestALineWithoutSpacesCanBeAProposal(t *testing.T) {
	for line, want := range map[string]bool{"常に挨拶する。": true, "请先问好": true, "ทักทายก่อนเสมอ": true, "Greet people.": true, "```": false, "――――": false, "例：": false} {
		if isPhrase(line) != want {
			t.Errorf("%q: want %v", line, want)
		}
	}
}
