package scratch

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Hash hashes the files that keep accepts. Both keep and texts name them
// relative to Dir, with forward slashes. A text stands in for its file's content.
func (t *Tree) Hash(texts map[string]string, keep func(name string) bool) string {
	dir := filepath.Join(t.Root, t.Dir)
	given := map[string][]byte{}
	for name, text := range texts {
		given[resolve(filepath.Join(dir, name))] = hashText(strings.NewReader(text), false)
	}
	sum := sha256.New()
	for _, file := range t.Files {
		path, name := filepath.Join(t.Root, file), t.Name(file)
		if !keep(name) {
			continue
		}
		hash, isGiven := given[resolve(path)]
		if !isGiven {
			hash = HashFile(path)
		}
		if target, isLink := t.linkTarget(file); hash == nil && isLink {
			hash = []byte(target)
		}
		fmt.Fprintf(sum, "%q %x\n", name, hash)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Name returns the path from Dir to one of Files, with forward slashes.
func (t *Tree) Name(file string) string {
	name, _ := filepath.Rel(filepath.Join(t.Root, t.Dir), filepath.Join(t.Root, file)) // both are absolute
	return filepath.ToSlash(name)
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// HashFile gives nil for what is no readable file, such as a link to a folder.
func HashFile(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	return hashText(f, info.Mode()&0o100 != 0)
}

// hashText gives a CRLF checkout the same hash. A script is the exception,
// since whether it starts depends on its line ends, and on its mode.
func hashText(r io.Reader, executable bool) []byte {
	sum := sha256.New()
	head, _ := io.ReadAll(io.LimitReader(r, 4<<20))
	if bytes.HasPrefix(head, []byte("#!")) {
		fmt.Fprint(sum, executable, string(head))
	} else {
		sum.Write(bytes.ReplaceAll(head, []byte("\r\n"), []byte("\n")))
	}
	_, _ = io.Copy(sum, r)
	return sum.Sum(nil)
}
