// Package atomicfile gives files new contents, and changes nothing else about them.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace gives existing files, by path, new contents. It follows symbolic
// links, and keeps owners, groups, modes and hard links. All contents are on
// disk before the first file changes, so a full disk or a read-only folder
// changes nothing.
//
// A file is replaced in one step, unless a new file cannot stand in for it: one
// with hard links, or with an owner that only root could give, is overwritten.
func Replace(files map[string][]byte) error {
	var all []*replacement
	defer func() {
		for _, r := range all {
			r.discard()
		}
	}()
	for path, data := range files {
		r := &replacement{data: data}
		all = append(all, r)
		if err := r.prepare(path); err != nil {
			return err
		}
	}
	for _, r := range all {
		if err := r.commit(); err != nil {
			return err
		}
	}
	return nil
}

type replacement struct {
	data         []byte
	target, temp string
	// original is open if the target is to be overwritten.
	original *os.File
}

func (r *replacement) prepare(path string) (err error) {
	r.target, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(r.target)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(r.target), "."+filepath.Base(r.target)+".*.tmp")
	if err != nil {
		return err
	}
	r.temp = temp.Name()
	_, err = temp.Write(r.data)
	standsIn := standIn(temp, r.target, info) // before Chmod, since a change of owner clears the set-id bits
	err = errors.Join(err, temp.Chmod(info.Mode()), temp.Sync(), temp.Close())
	if err != nil || standsIn {
		return err
	}
	r.original, err = os.OpenFile(r.target, os.O_WRONLY, 0)
	return err
}

func (r *replacement) commit() error {
	if r.original == nil {
		return os.Rename(r.temp, r.target)
	}
	_ = os.Remove(r.temp) // it held the room that the new contents need
	if _, err := r.original.Write(r.data); err != nil {
		return err
	}
	return errors.Join(r.original.Truncate(int64(len(r.data))), r.original.Sync())
}

func (r *replacement) discard() {
	_ = os.Remove(r.temp)
	_ = r.original.Close()
}
