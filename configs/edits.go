package configs

import "cmp"

// Edits bounds the size of one edit, so that a person can review it.
type Edits struct {
	MaxLines int
	MaxChars int
}

func readEdits(c *Config, l *layers) error {
	f, err := l.section("edits", "max_lines", "max_chars")
	return cmp.Or(err, positive(f["max_lines"], &c.Edits.MaxLines), positive(f["max_chars"], &c.Edits.MaxChars))
}
