package configs

import "cmp"

func readEdits(c *Config, l *layers) error {
	f, err := l.section("edits", "max_lines", "max_chars")
	return cmp.Or(err, positive(f["max_lines"], &c.Edits.MaxLines), positive(f["max_chars"], &c.Edits.MaxChars))
}
