package configs

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// Like Node.Into, each reader here leaves dst alone when the node is empty.

func between[T int | float64](n yamlfile.Node, dst *T, low, high T) error {
	if err := n.Into(dst); err != nil || n.IsEmpty() || low <= *dst && *dst <= high {
		return err
	}
	return n.Want(fmt.Sprintf("from %v to %v", low, high))
}

func positive[T int | time.Duration](n yamlfile.Node, dst *T) error {
	if err := n.Into(dst); err != nil || n.IsEmpty() || *dst > 0 {
		return err
	}
	return n.Want("more than 0")
}

// optional is between, for a setting whose absence differs from 0.
func optional[T int | float64](n yamlfile.Node, dst **T, low, high T) error {
	if n.IsEmpty() {
		return nil
	}
	*dst = new(T)
	return between(n, *dst, low, high)
}

func oneOf(n yamlfile.Node, dst *string, choices ...string) error {
	if err := n.Into(dst); err != nil || n.IsEmpty() || slices.Contains(choices, *dst) {
		return err
	}
	return n.Want("one of " + strings.Join(choices, ", "))
}

// fraction reads 0.8 or 80%.
func fraction(n yamlfile.Node, dst *float64, low, high float64) error {
	if n.IsEmpty() {
		return nil
	}
	text, _ := n.Text()
	if digits, ok := strings.CutSuffix(strings.TrimSpace(text), "%"); ok {
		text = strings.TrimSpace(digits) + "e-2" // exact, where dividing by 100 is not
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(low <= f && f <= high) {
		return n.Want(fmt.Sprintf("from %v to %v (or %.3g%% to %.3g%%)", low, high, 100*low, 100*high))
	}
	*dst = f
	return nil
}

// dollars reads 2.5 or $2.50.
func dollars(n yamlfile.Node, dst *float64) error {
	if n.IsEmpty() {
		return nil
	}
	text, _ := n.Text()
	f, err := strconv.ParseFloat(strings.Trim(text, "$ "), 64)
	if err != nil || !(f >= 0) || math.IsInf(f, 0) {
		return n.Want("an amount in dollars, such as 2.50")
	}
	*dst = f
	return nil
}

// name reads one line of text, which must not be blank if the key is there.
func name(n yamlfile.Node, dst *string) error {
	text, err := n.Text()
	if err != nil || n.IsZero() {
		return err
	}
	if *dst = strings.TrimSpace(text); *dst == "" || strings.Contains(*dst, "\n") {
		return n.Want("a name, on one line")
	}
	return nil
}
