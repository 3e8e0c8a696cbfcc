package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	spacePrefix = "promptopt-scratch-"
	lockName    = "lock"
)

// A Space is a private folder for the copies of one tree. It is locked while
// its process lives, which tells it from one that a crash left behind.
type Space struct {
	tree *Tree
	dir  string
	lock *flock.Flock
}

// NewSpace takes a snapshot of the tree's files, so that all copies are alike
// however the user goes on working. It first removes abandoned spaces.
func NewSpace(t *Tree) (*Space, error) {
	sweep()
	dir, err := os.MkdirTemp("", spacePrefix)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	s := &Space{tree: t, dir: dir, lock: flock.New(filepath.Join(dir, lockName))}
	if err = s.lock.Lock(); err == nil {
		err = copier{from: t.Root, to: s.snapshot(), homes: append([]string{t.Root}, t.homes...)}.files(t.Files)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Space) snapshot() string { return filepath.Join(s.dir, "snapshot") }

// Close removes the space with all its copies.
func (s *Space) Close() error { return errors.Join(s.lock.Close(), remove(s.dir)) }

// sweep leaves a space that is too young to have been locked yet.
func sweep() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), spacePrefix+"*"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		lock := flock.New(filepath.Join(dir, lockName))
		if free, _ := lock.TryLock(); free {
			_ = lock.Close()
			_ = remove(dir) // the next sweep tries again
		}
	}
}

// remove also removes read-only folders, such as those of Go's module cache.
func remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}
