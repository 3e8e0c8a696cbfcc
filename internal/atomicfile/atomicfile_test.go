//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestReplaceChangesOnlyTheContents(t *testing.T) {
	for name, link := range map[string]func(from, to string) error{"symbolic link": os.Symlink, "hard link": os.Link} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file, other := filepath.Join(dir, "file"), filepath.Join(dir, "other")
			owner, group := os.Getuid(), os.Getgid()
			if owner == 0 {
				owner, group = 1234, 5678
			}
			err := errors.Join(os.WriteFile(file, []byte("a longer text"), 0o600), os.Chown(file, owner, group), os.Chmod(file, 0o640),
				link(file, other), Replace(map[string][]byte{other: []byte("new")}))
			if err != nil {
				t.Fatal(err)
			}
			text, _ := os.ReadFile(file)
			info, _ := os.Stat(file)
			otherInfo, _ := os.Stat(other)
			entries, _ := os.ReadDir(dir)
			if string(text) != "new" || !os.SameFile(info, otherInfo) || len(entries) != 2 {
				t.Errorf("the file holds %q, beside %v", text, entries)
			}
			if stat := info.Sys().(*syscall.Stat_t); int(stat.Uid) != owner || int(stat.Gid) != group || info.Mode() != 0o640 {
				t.Errorf("owner %d, group %d, mode %v", stat.Uid, stat.Gid, info.Mode())
			}
		})
	}
}

func TestOneFailureChangesNothing(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	if err := errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Link(file, file+"2")); err != nil {
		t.Fatal(err)
	}
	err := Replace(map[string][]byte{file: []byte("new"), filepath.Join(dir, "missing"): nil})
	text, _ := os.ReadFile(file)
	if entries, _ := os.ReadDir(dir); err == nil || string(text) != "old" || len(entries) != 2 {
		t.Errorf("got %v, %q and %v", err, text, entries)
	}
}
