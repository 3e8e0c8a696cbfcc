package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock takes the lock with this name, which may be any text, or fails at once
// with ErrLocked. It is held until release is called or the process ends,
// however that happens.
func (s *Store) Lock(name string) (release func(), err error) {
	if err := s.makeDir(); err != nil {
		return nil, err
	}
	// The file stays after release: removing it would let two holders in, one
	// on the old file and one on a new one.
	lock := s.lockFile("name", name)
	ok, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", name, err)
	}
	if !ok {
		return nil, fmt.Errorf("%s is %w", name, ErrLocked)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (s *Store) lockFile(kind, name string) *flock.Flock {
	sum := sha256.Sum256([]byte(name))
	return flock.New(filepath.Join(s.dir, "locks", fmt.Sprintf("%s-%x", kind, sum[:12])))
}

// setAlive holds or drops the lock that shows a run to be going on. Like alive,
// it needs the store's lock, so a probe is never mistaken for a holder.
func (s *Store) setAlive(run string, alive bool) {
	lock, held := s.live[run]
	switch {
	case alive && !held:
		// A failure only makes the run look dead, and the next write tries again.
		lock = s.lockFile("run", run)
		if ok, _ := lock.TryLock(); ok {
			s.live[run] = lock
		}
	case !alive && held:
		_ = lock.Unlock()
		_ = os.Remove(lock.Path())
		delete(s.live, run)
	}
}

// alive reports whether some process holds a run's lock.
func (s *Store) alive(run string) bool {
	lock := s.lockFile("run", run)
	if _, err := os.Stat(lock.Path()); err != nil {
		return false
	}
	free, err := lock.TryLock()
	if free {
		_ = lock.Unlock()
		_ = os.Remove(lock.Path())
	}
	return !free && err == nil
}
