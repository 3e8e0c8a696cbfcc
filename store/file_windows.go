package store

import "os"

// abandon lets go of a file that bbolt panicked while opening.
func abandon(f *os.File) { _ = f.Close() }

// syncDir does nothing, since Windows cannot sync a folder.
func syncDir(string) error { return nil }
