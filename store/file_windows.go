package store

import "os"

// release closes a file that bbolt panicked while opening.
func release(f *os.File) { _ = f.Close() }

// syncDir does nothing, since Windows cannot sync a folder.
func syncDir(string) error { return nil }
