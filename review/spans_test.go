package review

import (
	"strings"
	"testing"

	"github.com/promptopt/promptopt/prompts"
)

func TestWordsAreMarkedWithoutSpaces(t *testing.T) {
	long := strings.Repeat("規則に従う。", 500)
	for _, c := range [][3]string{
		{long + "短く答える。", long + "挨拶して、短く答える。", "挨拶して、"},
		{"请简短回答。", "请礼貌回答。", "礼貌"},
		{"Be brief.", "Be brief and kind.", "and kind"},
	} {
		var all, changed string
		for _, s := range MarkWords(prompts.Lines(c[0], c[1]))[1].Spans {
			all += s.Text
			if s.Changed {
				changed += s.Text
			}
		}
		if all != c[1] || changed != c[2] {
			t.Errorf("marked %q, want %q", changed, c[2])
		}
	}
}
