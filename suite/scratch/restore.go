package scratch

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/promptopt/promptopt/internal/tempdir"
)

// A mark tells a changed file from an unchanged one, without reading it.
type mark struct {
	mode           fs.FileMode
	size, modified int64
	target         string
}

// markOf returns the zero value for a path that is not there.
func markOf(path string) mark {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return mark{}
	case info.Mode().IsRegular():
		return mark{mode: info.Mode() | 0o200, size: info.Size(), modified: info.ModTime().UnixNano()}
	}
	target, _ := os.Readlink(path) // only a link has one
	return mark{mode: info.Mode().Type(), target: target}
}

// Mark notes the state to which Restore returns.
func (c *Copy) Mark() error {
	marks := map[string]mark{}
	var changed []string
	err := c.walk(func(name string, m mark) error {
		if marks[name] = m; !m.mode.IsRegular() || m == c.marks[name] || c.inSnapshot(name, m) {
			return nil
		}
		changed = append(changed, name)
		return os.RemoveAll(filepath.Join(c.kept, name))
	})
	c.marks = marks
	return errors.Join(err, copier{from: c.Root, to: c.kept}.files(changed))
}

// Restore undoes all that was written, changed or removed since Mark, which
// must have been called. It leaves dependency folders as they are.
func (c *Copy) Restore() error {
	missing := maps.Clone(c.marks)
	err := c.walk(func(name string, m mark) error {
		if m == c.marks[name] {
			delete(missing, name)
			return nil
		}
		if err := tempdir.RemoveAll(filepath.Join(c.Root, name)); err != nil || !m.mode.IsDir() {
			return err
		}
		return filepath.SkipDir
	})
	for _, name := range slices.Sorted(maps.Keys(missing)) { // a folder comes before its files
		if err == nil {
			err = c.putBack(name, missing[name])
		}
	}
	return err
}

func (c *Copy) putBack(name string, m mark) error {
	to := filepath.Join(c.Root, name)
	switch {
	case m.mode.IsDir():
		return os.Mkdir(to, 0o700)
	case m.target != "":
		return os.Symlink(m.target, to)
	case !m.mode.IsRegular():
		return nil // a socket or a pipe
	case c.inSnapshot(name, m):
		return copier{}.one(filepath.Join(c.snapshot, name), to)
	}
	return copier{}.one(filepath.Join(c.kept, name), to)
}

func (c *Copy) inSnapshot(name string, m mark) bool {
	return m == markOf(filepath.Join(c.snapshot, name))
}

// walk visits what is in the copy, outside its dependency folders.
func (c *Copy) walk(visit func(name string, m mark) error) error {
	return filepath.WalkDir(c.Root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || path == c.Root:
			return err
		case d.IsDir() && (d.Name() == "vendor" || isDependency(path)):
			return filepath.SkipDir
		}
		return visit(path[len(c.Root)+1:], markOf(path))
	})
}
