package process

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// An Env is a process's variables as NAME=value. The last of a name counts.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if key, value, _ := strings.Cut(entry, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// With returns e with further variables.
func (e Env) With(entries ...string) Env { return slices.Concat(e, entries) }

// LookPath finds a program as a shell in dir with this environment would.
func (e Env) LookPath(dir, name string) (string, error) {
	folders := []string{""}
	if filepath.Base(name) == name {
		folders = filepath.SplitList(e.Get("PATH"))
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if found, err := exec.LookPath(path); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%s is not installed, not on PATH or not executable", name)
}
