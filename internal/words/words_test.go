package words

import (
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, want := range []string{"Don't| |stop|,| |e.g|.", "main.go|を|テスト|す|る|。", "main.go|를| |고쳐", "परीक्षण| |चलाएँ|।", "a|\xff|\n"} {
		if got := strings.Join(Split(strings.ReplaceAll(want, "|", "")), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCount(t *testing.T) {
	for text, want := range map[string]int{
		"Run the tests first.": 4, "先运行测试。": 3, "まずテストを実行する。": 4, "먼저 테스트를 실행하세요.": 4, "เรียกใช้การทดสอบก่อน": 6,
		"पहले परीक्षण चलाएँ।": 3, "---": 0, "。": 0, "はい": 1, "レビュー": 1,
	} {
		if got := Count(text); got != want {
			t.Errorf("%s has %d words, want %d", text, got, want)
		}
	}
}

func TestDiffering(t *testing.T) {
	for _, c := range [][4]string{
		{"Be brief now.", "Be briefer now.", "brief", "briefer"},
		{"短く答えて。", "挨拶して、短く答えて。", "", "挨拶して、"},
	} {
		if a, b := Differing(c[0], c[1]); a != c[2] || b != c[3] {
			t.Errorf("%q gave %q and %q", c, a, b)
		}
	}
}
