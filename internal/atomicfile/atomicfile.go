// Package atomicfile replaces files so that none is ever seen half-written.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace gives existing files, by path, new contents. It follows symbolic
// links and keeps modes. All contents are on disk before the first file is
// replaced, so a full disk or a read-only folder changes nothing.
func Replace(files map[string][]byte) error {
	staged := map[string]string{}
	defer func() {
		for temp := range staged {
			_ = os.Remove(temp)
		}
	}()
	for path, data := range files {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		info, err := os.Stat(target)
		if err != nil {
			return err
		}
		temp, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*.tmp")
		if err != nil {
			return err
		}
		staged[temp.Name()] = target
		_, err = temp.Write(data)
		if err := errors.Join(err, temp.Chmod(info.Mode()), temp.Sync(), temp.Close()); err != nil {
			return err
		}
	}
	for temp, target := range staged {
		if err := os.Rename(temp, target); err != nil {
			return err
		}
		delete(staged, temp)
	}
	return nil
}
