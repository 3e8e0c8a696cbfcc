package configs

import (
	"cmp"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

// Budget is what one run may spend.
type Budget struct {
	Attempts int
	// Trials is 0 for the default, which depends on the size of the suite.
	Trials int
	// Tokens, Dollars and Time are 0 for no limit.
	Tokens  int
	Dollars float64
	Time    time.Duration
	// Written reports that the file sets at least one of these.
	Written bool
}

func readBudget(c *Config, l *layers) error {
	b, keys := &c.Budget, []string{"attempts", "trials", "tokens", "dollars", "time"}
	b.Written = slices.ContainsFunc(keys, func(key string) bool { return !l.file.Get("budget").Get(key).IsEmpty() })
	f, err := l.section("budget", keys...)
	err = cmp.Or(err,
		positive(f["attempts"], &b.Attempts),
		positive(f["trials"], &b.Trials),
		positive(f["tokens"], &b.Tokens),
		dollars(f["dollars"], &b.Dollars),
		positive(f["time"], &b.Time),
	)
	if err != nil || f["dollars"].IsEmpty() {
		return err
	}
	return checkDollars(c, f["dollars"])
}

// checkDollars refuses a limit that could never be reached.
func checkDollars(c *Config, limit yamlfile.Node) error {
	if c.Budget.Dollars == 0 {
		return limit.Want("more than 0")
	}
	for _, e := range append([]llm.Endpoint{c.Agent.Endpoint, c.Rewriter, c.Judge}, c.Models...) {
		if e.Model != "" && e.Price == nil {
			return limit.Errorf("a budget in dollars needs the price of every model, and %q has none; beside its `model`, add `price: {input: 2.50, output: 10}` in dollars for a million tokens, or budget `tokens` instead", e.Model)
		}
	}
	return nil
}
