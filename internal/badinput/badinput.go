// Package badinput marks the errors that are the user's to put right, such as a
// mistake in a file or a flag. A command that ends in one has exit status 2.
package badinput

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Mark returns err, which may be nil, as bad input. It reads the same.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return marked{err}
}

// Errorf is [fmt.Errorf] for bad input.
func Errorf(format string, args ...any) error { return marked{fmt.Errorf(format, args...)} }

// Is reports that err is, or wraps, bad input.
func Is(err error) bool {
	_, is := errors.AsType[marked](err)
	return is
}
