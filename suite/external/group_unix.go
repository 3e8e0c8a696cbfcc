//go:build unix

package external

import (
	"os/exec"
	"syscall"
)

// asGroup makes the end of cmd's context kill its children too, and returns a function that does so.
func asGroup(cmd *exec.Cmd) (killAll func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return func() { _ = cmd.Cancel() } // it fails when none is left
}
