package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

// fillLargeFiles replaces the Git LFS pointers that the user's filter left, as
// it does when told to skip downloads, with what the user has downloaded since.
// A pointer that remains is a gap, unless the work tree makes do with one too.
func (c *Checkout) fillLargeFiles(ctx context.Context, t *tree) error {
	entries, err := t.entries(ctx, ":(attr:filter=lfs)")
	if err != nil || len(entries) == 0 {
		return err
	}
	// Without the filter, Record would commit the content in place of the pointer.
	_, noFilter := t.git(ctx, "config", "--get-regexp", `^filter\.lfs\.(clean|process)$`)
	for _, e := range entries {
		path := filepath.Join(t.path, e.path)
		id := pointsTo(filepath.Join(c.Root, path))
		if id == "" {
			continue
		}
		object := filepath.Join(t.common, "lfs", "objects", id[:2], id[2:4], id)
		if _, err := os.Stat(object); err == nil && noFilter == nil {
			if err := overwrite(filepath.Join(c.Root, path), object); err != nil {
				return err
			}
		} else if pointsTo(filepath.Join(c.from.Root, path)) == "" {
			c.lack(path, "%s is in Git LFS, and its content is not in this clone; run `git lfs install`, and `git lfs pull` on the newest base branch", filepath.ToSlash(path))
		}
	}
	return nil
}

// pointsTo returns the id of the object that a file stands for, or "" if it is no pointer.
func pointsTo(path string) string {
	const longest = 1024 // by the format's specification
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	text, _ := os.ReadFile(path) // what cannot be read is no pointer
	found := regexp.MustCompile(`(?s)^version https://git-lfs\.github\.com/spec/.*\noid sha256:([0-9a-f]{64})`).FindSubmatch(text)
	if found == nil {
		return ""
	}
	return string(found[1])
}

func overwrite(path, source string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
