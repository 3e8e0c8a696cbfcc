package agent

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/promptopt/promptopt/internal/sandbox"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/expect"
)

// MaxFile is the size in bytes of the largest file that a workspace reads or writes.
const MaxFile = 1 << 20

// A transcript is stored for every trial, so a build's output must not fill it.
const (
	maxChanges      = 200
	maxChangedBytes = 1 << 20
)

var errTooLarge = errors.New("the file is larger than 1 MiB")

// A Workspace holds the files of one play. It is not safe for concurrent use.
type Workspace struct {
	// Dir is the folder that holds the files; it is empty when they are in memory.
	Dir     string
	initial map[string]string
	files   storage
}

// storage keeps files under clean, relative, slash-separated paths.
type storage interface {
	read(path string) (string, error)
	write(path, content string) error
	remove(path string) error
	// list returns the paths of all files, sorted.
	list() []string
}

// Read returns a file's content. The error wraps fs.ErrNotExist when there is no such file.
func (w Workspace) Read(path string) (string, error) { return w.files.read(path) }

func (w Workspace) write(path, content string) error {
	if len(content) > MaxFile {
		return errTooLarge
	}
	return w.files.write(path, content)
}

// Changes lists the files that were deleted, then those that were written.
// Content that is not text, or is past the transcript's limits, is left out.
func (w Workspace) Changes() []suite.FileChange {
	if m, ok := w.files.(*memory); ok && !m.owned {
		return nil
	}
	var changes []suite.FileChange
	paths := w.files.list()
	for _, p := range slices.Sorted(maps.Keys(w.initial)) {
		if _, found := slices.BinarySearch(paths, p); !found {
			changes = append(changes, suite.FileChange{Path: p, Deleted: true})
		}
	}
	room := maxChangedBytes
	for _, p := range paths {
		old, had := w.initial[p]
		if !had && len(changes) >= maxChanges {
			continue
		}
		content, err := w.Read(p)
		if had && err == nil && content == old {
			continue
		}
		if err != nil || len(content) > room || !utf8.ValidString(content) {
			content = "[content left out]"
		}
		room -= len(content)
		changes = append(changes, suite.FileChange{Path: p, Content: content})
	}
	return changes
}

// workspacePath cleans a path that the model wrote. Commands see the
// workspace at sandbox.Mount, so that spelling is understood too.
func workspacePath(name string) (string, error) {
	clean, ok := expect.LocalPath(strings.TrimPrefix(name, sandbox.Mount+"/"))
	if !ok {
		return "", mistakef("%q is not a file in the workspace; use a relative path", name)
	}
	return clean, nil
}

// explain turns a failed file operation into a mistake that names no real
// folder, unless the machine is at fault.
func explain(path string, err error) error {
	if _, ok := errors.AsType[mistake](err); ok || err == nil {
		return err
	}
	for _, fault := range []error{syscall.ENOSPC, syscall.EIO, syscall.EMFILE} {
		if errors.Is(err, fault) {
			return err
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return mistakef("%s: no such file", path)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return mistakef("%s: %v", path, err)
}

// InMemory returns a workspace that starts with these files, and never changes the map.
func InMemory(files map[string]string) Workspace {
	return Workspace{initial: files, files: &memory{files: files}}
}

// memory shares an eval's files until the first change.
type memory struct {
	files map[string]string
	owned bool
}

func (m *memory) own() {
	if !m.owned {
		files := map[string]string{}
		maps.Copy(files, m.files)
		m.files, m.owned = files, true
	}
}

func (m *memory) read(path string) (string, error) {
	if content, ok := m.files[path]; ok {
		return content, nil
	}
	for other := range m.files {
		if strings.HasPrefix(other, path+"/") {
			return "", errFolder
		}
	}
	return "", fs.ErrNotExist
}

func (m *memory) write(name, content string) error {
	if _, err := m.read(name); errors.Is(err, errFolder) {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, ok := m.files[dir]; ok {
			return mistakef("%s is a file, not a folder", dir)
		}
	}
	m.own()
	m.files[name] = content
	return nil
}

func (m *memory) remove(path string) error {
	if _, err := m.read(path); err != nil {
		return err
	}
	m.own()
	delete(m.files, path)
	return nil
}

func (m *memory) list() []string { return slices.Sorted(maps.Keys(m.files)) }
