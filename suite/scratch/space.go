package scratch

import (
	"errors"
	"path/filepath"

	"github.com/promptopt/promptopt/internal/tempdir"
)

// A Space is a temporary folder for the copies of one tree.
type Space struct {
	tree *Tree
	dir  *tempdir.Dir
}

// NewSpace takes a snapshot of the tree's files, so that all copies are alike
// however the user goes on working.
func NewSpace(t *Tree) (*Space, error) {
	dir, err := tempdir.New("scratch")
	if err != nil {
		return nil, err
	}
	s := &Space{tree: t, dir: dir}
	err = copier{from: t.Root, to: s.snapshot(), homes: append([]string{t.Root}, t.homes...)}.files(t.Files)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Space) snapshot() string { return filepath.Join(s.dir.Path, "snapshot") }

// Close removes the space with all its copies.
func (s *Space) Close() error { return s.dir.Close() }
