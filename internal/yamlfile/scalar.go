package yamlfile

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Text returns a scalar as typed, so 1.10 stays "1.10". An empty node gives "".
func (n Node) Text() (string, error) {
	switch {
	case n.IsEmpty():
		return "", nil
	case n.IsScalar():
		return n.text, nil
	}
	return "", n.Want(`text (in quotes if it holds ": " or starts with [ or {)`)
}

// Texts returns the Text of each item of List.
func (n Node) Texts() ([]string, error) {
	var texts []string
	for _, item := range n.List() {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// Float returns a finite number, quoted or not. Digits may be grouped with _.
func (n Node) Float() (float64, error) {
	if n.IsZero() {
		return 0, nil
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(n.text), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, n.Want("a number, such as 1500 or 0.5")
	}
	return f, nil
}

// Int returns a whole number, and refuses 2.9, and 1.000, which to some is a thousand.
func (n Node) Int() (int, error) {
	f, err := n.Float()
	if err != nil || f != math.Trunc(f) || strings.HasSuffix(n.text, ".000") || math.Abs(f) > min(1<<53, math.MaxInt) {
		return 0, n.Want("a whole number, in digits only")
	}
	return int(f), nil
}

// Bool reads true, yes and on, and false, no and off, in any case.
func (n Node) Bool() (bool, error) {
	if n.IsZero() {
		return false, nil
	}
	switch strings.ToLower(strings.TrimSpace(n.text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, n.Want("true or false")
}

// Duration reads a length of time such as 30s or 1h 30m. It refuses a negative
// one, and a bare number other than 0.
func (n Node) Duration() (time.Duration, error) {
	if n.IsZero() {
		return 0, nil
	}
	text := strings.ReplaceAll(n.text, " ", "")
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	if f, err := n.Float(); err == nil && f > 0 {
		return 0, n.Want(fmt.Sprintf("a time with a unit, such as %[1]ss for seconds or %[1]sm for minutes", text))
	}
	return 0, n.Want("a time such as 500ms, 30s, 5m or 2h")
}

// Into reads the value into dst, which an empty node leaves at its default.
// dst points to a string, []string, int, *int, float64, *float64, bool,
// time.Duration, json.RawMessage or Node; anything else panics.
func (n Node) Into(dst any) (err error) {
	if n.IsEmpty() {
		return nil
	}
	switch dst := dst.(type) {
	case *string:
		*dst, err = n.Text()
	case *[]string:
		*dst, err = n.Texts()
	case *int:
		*dst, err = n.Int()
	case **int:
		*dst = new(int)
		return n.Into(*dst)
	case *float64:
		*dst, err = n.Float()
	case **float64:
		*dst = new(float64)
		return n.Into(*dst)
	case *bool:
		*dst, err = n.Bool()
	case *time.Duration:
		*dst, err = n.Duration()
	case *json.RawMessage:
		*dst = n.JSON()
	case *Node:
		*dst = n
	default:
		panic(fmt.Sprintf("yamlfile: cannot read into %T", dst))
	}
	return err
}
