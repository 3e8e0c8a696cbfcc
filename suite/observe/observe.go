// Package observe sees the model calls of a test runner without changing where
// they go or which key they carry.
//
// Hooks in each Python and Node process append the calls to a log. For other
// programs, a Relay stands in front of the addresses that the environment
// already names, and appends to the same log.
package observe

import (
	"embed"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/promptopt/promptopt/internal/process"
)

//go:embed hooks/*.py hooks/*.cjs
var hooks embed.FS

// Install writes the hooks below dir.
func Install(dir string) error { return os.CopyFS(dir, hooks) }

// Start makes an empty log. It returns the variables to add to env, so that a
// process and its children load the hooks that were installed in dir.
func Start(dir, log string, env process.Env) ([]string, error) {
	dir = filepath.Join(dir, "hooks")
	separator := string(filepath.ListSeparator)
	return []string{
		"PROMPTOPT_CALLS=" + log,
		"PYTHONPATH=" + strings.TrimSuffix(dir+separator+env.Get("PYTHONPATH"), separator),
		"NODE_OPTIONS=" + strings.TrimSpace("--require "+strconv.Quote(filepath.Join(dir, "hooks.cjs"))+" "+env.Get("NODE_OPTIONS")),
	}, os.WriteFile(log, nil, 0o600)
}

// PrivateCaches returns the variables that turn the SDKs' reply caches off, or
// move them into dir, which must be the process's own.
func PrivateCaches(dir string) []string {
	return []string{
		"DSPY_CACHEDIR=" + filepath.Join(dir, "dspy"),
		"DSP_CACHEDIR=" + filepath.Join(dir, "dsp"),
		"INSPECT_CACHE_DIR=" + filepath.Join(dir, "inspect"),
		"PROMPTFOO_CACHE_ENABLED=false",
	}
}
