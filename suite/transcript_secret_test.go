package suite_test

import (
	"strings"
	"testing"

	"github.com/promptopt/promptopt/suite"
)

func TestClipSplitsNoWord(t *testing.T) {
	word := "<" + strings.Repeat("k", 49) + ">"
	for limit := 300; limit < 410; limit++ {
		if rest := strings.ReplaceAll(suite.Clip(strings.Repeat(word+" ", 100), limit), word, ""); strings.Contains(rest, "k") {
			t.Fatalf("at %d bytes, beside whole words there is %q", limit, rest)
		}
	}
}
