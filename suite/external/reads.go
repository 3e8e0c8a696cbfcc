package external

import (
	"path/filepath"
	"slices"
	"strings"
)

// MayRead reports that a file of the project, named relative to the config,
// could decide a trial. A preset works in its workspace, and a sandbox shows a
// program only what lies around it.
func (a *Agent) MayRead(name string) bool {
	if !a.Sandboxed() && len(a.options.Command) > 0 {
		return true
	}
	path := filepath.Join(a.options.Dir, name) + string(filepath.Separator)
	return slices.ContainsFunc(a.program.reads, func(shown string) bool { return strings.HasPrefix(path, shown+string(filepath.Separator)) })
}
