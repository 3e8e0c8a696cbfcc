package configs

import (
	"strconv"
	"strings"
	"time"
)

// Nightly holds what a night does beside spending the budget.
type Nightly struct {
	// Trials is how often each eval is run.
	Trials int
}

func readNightly(c *Config, l *layers) error {
	f, err := l.section("nightly", "trials")
	if err != nil {
		return err
	}
	return between(f["trials"], &c.Nightly.Trials, 1, 1000)
}

func readRetention(c *Config, l *layers) error {
	const day = 24 * time.Hour
	n := l.setting("retention")
	text, _ := n.Text()
	if text = strings.ReplaceAll(text, " ", ""); text == "forever" {
		return nil
	}
	for _, unit := range []string{"d", "day", "days"} {
		digits, ok := strings.CutSuffix(text, unit)
		if days, err := strconv.Atoi(digits); ok && err == nil && 1 <= days && days <= 36500 {
			c.Retention = time.Duration(days) * day
			return nil
		}
	}
	return n.Want("a number of days, such as 30d, or forever")
}
