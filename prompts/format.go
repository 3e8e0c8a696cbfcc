package prompts

import (
	"errors"
	"slices"
	"strings"
)

// staysFormattable returns an error if before looks like a string for Python's
// format, or for % or Sprintf, and after would make that call fail.
func staysFormattable(before, after string) error {
	was, now := readFormat(before), readFormat(after)
	switch {
	case !was.signs || !was.valid:
	case now.valid && !slices.Equal(was.unclear, now.unclear):
		return errors.New("the text is a format string, in which the like of {a: 1} is a field; keep those that it has, and write new braces twice")
	case !now.valid:
		return errors.New("the text is a format string, in which a lone brace is an error; leave the brace out, or write it twice")
	}
	if isPercentFormat(before) && hasLonePercent(after) {
		return errors.New(`the text is a format string, in which a lone % is an error; write "percent", or %%`)
	}
	return nil
}

func isFormat(text string) bool {
	f := readFormat(text)
	return f.signs && f.valid
}

// A format is a text as Python's format reads it.
type format struct {
	// signs reports that it looks meant for format; valid, that each of its braces is doubled or belongs to a field.
	signs, valid bool
	// unclear are the fields that are no sign, since they may be data, as {a: 1}.
	unclear []string
}

func readFormat(text string) (f format) {
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			f.valid = true
			return f
		}
		dollar := strings.HasSuffix(text[:i], "$")
		text = text[i:]
		found := syntax().field.FindString(text)
		switch {
		case strings.HasPrefix(text, "{{"), strings.HasPrefix(text, "}}"):
			f.signs = f.signs || syntax().escapedJSON.MatchString(text)
			text = text[2:]
		case found == "":
			if found = syntax().unclearField.FindString(text); found == "" {
				return f
			}
			f.unclear, text = append(f.unclear, found), text[len(found):]
		default:
			variable := dollar && found == strings.ToUpper(found) // ${HOME}
			f.signs = f.signs || !variable
			text = text[len(found):]
		}
	}
}

func isPercentFormat(text string) bool { return strings.Contains(text, "%") && !hasLonePercent(text) }

func hasLonePercent(text string) bool {
	return strings.Contains(syntax().percent.ReplaceAllString(text, ""), "%")
}
