package store

import (
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// guard turns a panic into an error. Only evidence of damage gives ErrDamaged,
// since a user who follows its advice gives up the store.
func (s *Store) guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		case damage:
			err = s.damaged(r)
		case interface{ Addr() uintptr }: // a memory fault, which only the file's map can cause
			err = s.damaged(r)
		default:
			err = s.explainPanic(r, panicSite())
		}
	}()
	return f()
}

func (s *Store) damaged(cause any) error {
	return fmt.Errorf("%s is %w (%v) and was left as it is; restore it from a copy, or move it away to start an empty store",
		s.path(), ErrDamaged, cause)
}

// explainPanic tells bbolt's answer to a bad page from a bug.
func (s *Store) explainPanic(value any, site runtime.Frame) error {
	// These are how bbolt meets a nil or closed transaction, bucket or cursor.
	text := fmt.Sprint(value)
	misused := strings.Contains(text, "nil pointer dereference") || strings.Contains(text, "tx closed")
	if strings.HasPrefix(site.Function, boltModule) && !misused {
		return s.damaged(value)
	}
	return fmt.Errorf("a bug in promptopt stopped a use of the store (%v, at %s:%d); keep the store as it is, and please report this",
		value, filepath.Base(site.File), site.Line)
}

const (
	boltModule = "go.etcd.io/bbolt"
	ownModule  = "github.com/promptopt/promptopt/"
)

// panicSite returns the innermost call, in bbolt or in promptopt, that led to
// the current panic. A deferred function must call it directly.
func panicSite() runtime.Frame {
	const skipped = 3 // Callers, panicSite and the deferred function
	var stack [64]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(skipped, stack[:])])
	for {
		frame, more := frames.Next()
		if !more || strings.HasPrefix(frame.Function, boltModule) || strings.HasPrefix(frame.Function, ownModule) {
			return frame
		}
	}
}
