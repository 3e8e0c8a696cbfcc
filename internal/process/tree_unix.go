//go:build unix

package process

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Shell returns the arguments that run a line in the system's shell.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// isolate gives the process a session of its own, and so a group, and no terminal.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
}

func killGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) } // it may be empty

// killTree also reaches descendants that have left the group, as the commands
// of coding agents do. Each is stopped first, so that it starts no more.
func killTree(pid int) error {
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	for _, word := range children(pid) {
		if child, _ := strconv.Atoi(word); child > 1 { // to kill, 0 and -1 mean many processes
			_ = killTree(child) // it may have just ended
		}
	}
	defer killGroup(pid)
	return syscall.Kill(pid, syscall.SIGKILL)
}
