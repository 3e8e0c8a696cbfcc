package prompts

import (
	"errors"
	"strings"
)

// staysFormattable returns an error if before looks like a string for Python's
// format, or for % or Sprintf, and after would make that call fail.
func staysFormattable(before, after string) error {
	if _, valid := readFormat(after); isFormat(before) && !valid {
		return errors.New("the text is a format string, in which a lone brace is an error; leave the brace out, or write it twice")
	}
	if isPercentFormat(before) && hasLonePercent(after) {
		return errors.New(`the text is a format string, in which a lone % is an error; write "percent", or %%`)
	}
	return nil
}

func isFormat(text string) bool {
	signs, valid := readFormat(text)
	return signs && valid
}

// readFormat reports whether text has signs of being meant for format, and
// whether each of its braces is doubled or belongs to a field.
func readFormat(text string) (signs, valid bool) {
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			return signs, true
		}
		dollar := strings.HasSuffix(text[:i], "$")
		text = text[i:]
		found := syntax().field.FindString(text)
		switch {
		case strings.HasPrefix(text, "{{"), strings.HasPrefix(text, "}}"):
			signs = signs || syntax().escapedJSON.MatchString(text)
			text = text[2:]
		case found == "":
			return signs, false
		default:
			variable := dollar && found == strings.ToUpper(found) // ${HOME}
			signs = signs || !variable
			text = text[len(found):]
		}
	}
}

func isPercentFormat(text string) bool { return strings.Contains(text, "%") && !hasLonePercent(text) }

func hasLonePercent(text string) bool {
	return strings.Contains(syntax().percent.ReplaceAllString(text, ""), "%")
}
