//go:build unix

package external

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// asGroup makes the end of cmd's context kill its children too, and returns a function that does so.
func asGroup(cmd *exec.Cmd) (killAll func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killGroup := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel = func() error {
		// Coding agents give each command a group of its own.
		strays := descendants(cmd.Process.Pid)
		err := killGroup()
		for _, pid := range strays {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // it fails unless pid leads a group
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return err
	}
	return func() { _ = killGroup() } // it fails when none is left
}

// descendants finds none on a system without Linux's /proc.
func descendants(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			if pid, _ := strconv.Atoi(word); pid > 1 {
				pids = append(append(pids, pid), descendants(pid)...)
			}
		}
	}
	return pids
}
