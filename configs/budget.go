package configs

import (
	"cmp"
	"slices"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

func readBudget(c *Config, l *layers) error {
	b, keys := &c.Budget, []string{"attempts", "trials", "tokens", "dollars", "time"}
	c.HasBudget = slices.ContainsFunc(keys, func(key string) bool { return !l.file.Get("budget").Get(key).IsEmpty() })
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
