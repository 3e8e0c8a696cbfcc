package configs

import "cmp"

// Gate holds what the gate must show before it accepts an edit.
type Gate struct {
	// Green is the pass rate that the target must reach.
	Green float64
	// Margin is the drop in a guard's pass rate that must be ruled out.
	Margin float64
	// Risk is the chance of a wrong acceptance that is allowed.
	Risk float64
	// Unguarded allows an edit to be accepted though no guard stands behind it.
	Unguarded bool
}

func readGate(c *Config, l *layers) error {
	g, rigor := &c.Gate, ""
	f, err := l.section("gate", "green", "margin", "risk", "allow_unguarded")
	err = cmp.Or(err,
		fraction(f["green"], &g.Green, 0.5, 0.99),
		fraction(f["margin"], &g.Margin, 0.05, 0.9),
		fraction(f["risk"], &g.Risk, 0.001, 0.2),
		f["allow_unguarded"].Into(&g.Unguarded),
		oneOf(l.setting("rigor"), &rigor, "quick", "standard", "strict"),
	)
	if rigor != "" {
		g.Margin = map[string]float64{"quick": 0.5, "standard": 0.3, "strict": 0.15}[rigor]
	}
	return err
}
