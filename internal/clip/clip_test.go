package clip_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/clip"
)

func TestTextsFilesAndStreamsAreCutAlikeAndBetweenWords(t *testing.T) {
	word, path := "<"+strings.Repeat("k", 49)+"> ", filepath.Join(t.TempDir(), "output")
	for shift := range len(word) {
		text := strings.Repeat(" ", shift) + strings.Repeat(word, 1000) + strings.Repeat(" ", shift)
		got := clip.Middle(text, clip.WriterLimit)
		if rest := strings.ReplaceAll(got+" ", word, ""); strings.Contains(rest, "k") || !strings.Contains(rest, "left out") {
			t.Fatalf("beside whole words there is %q", rest)
		}
		var w clip.Writer
		for piece := range strings.SplitAfterSeq(text, ">") {
			_, _ = w.Write([]byte(piece))
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if w.String() != got || clip.File(path, clip.WriterLimit) != got {
			t.Fatalf("with %d spaces around it, a stream or a file is cut otherwise", shift)
		}
	}
}

func TestLine(t *testing.T) {
	for text, want := range map[string]string{"a\n  b": "a b", "日本語のテキスト": "日本語の…", "12345": "12345"} {
		if got := clip.Line(text, 5); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
