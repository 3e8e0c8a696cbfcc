//go:build unix

package store

import (
	"os"
	"syscall"
)

// release closes a file that bbolt panicked while opening. Its memory map
// is out of reach, and would keep bbolt's lock alive past Close.
func release(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}

// syncDir makes a rename in dir durable.
func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}
