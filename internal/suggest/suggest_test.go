package suggest

import "testing"

func TestClosest(t *testing.T) {
	known := []string{"model", "base_url", "api", "api_key_env", "risk", "run_command", "id", "挨拶する", "注文の確認"}
	for word, want := range map[string]string{
		"modle": "model", "Model": "model", "baseURL": "base_url", "url": "base_url",
		"rsik": "risk", "run_tests": "run_command", "api_key_var": "api_key_env",
		"temperature": "", "": "", "x": "",
		"挨拶すれ": "挨拶する", "注意": "",
	} {
		if got := Closest(word, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	if got := Hint("modle", []string{"model"}); got != `; did you mean "model"?` {
		t.Errorf("got %q", got)
	}
	if got := Hint("budget", []string{"model"}); got != "" {
		t.Errorf("got %q", got)
	}
}
