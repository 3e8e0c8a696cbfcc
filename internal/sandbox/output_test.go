package sandbox_test

import (
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/sandbox"
)

func TestEndsSplitNoWord(t *testing.T) {
	word := "<" + strings.Repeat("k", 49) + "> "
	for shift := range len(word) {
		var e sandbox.Ends
		_, _ = e.Write([]byte(strings.Repeat(" ", shift) + strings.Repeat(word, 1000) + strings.Repeat(" ", shift)))
		if rest := strings.ReplaceAll(e.String()+" ", word, ""); strings.Contains(rest, "k") || !strings.Contains(rest, "left out") {
			t.Fatalf("beside whole words there is %q", rest)
		}
	}
}
