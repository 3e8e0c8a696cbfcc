//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The Python here is checked where the libraries that it imports are installed.
func TestPythonIsTidy(t *testing.T) {
	cache := "--cache-dir=" + filepath.Join(os.Getenv("WITH_AGENTS"), "mypy")
	for _, dir := range []string{"testdata", "../../../examples/antigravity-agent"} {
		for _, args := range [][]string{{"ruff", "check", "--no-cache"}, {"ruff", "format", "--diff", "--no-cache"}, {"mypy", "--strict", cache}} {
			cmd := isolated(t, args[0], append(args[1:], ".")...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s in %s: %v\n%s", strings.Join(args, " "), dir, err, out)
			}
		}
	}
}
