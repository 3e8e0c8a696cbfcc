package process

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Shell returns the arguments that run a line in the system's shell.
func Shell(line string) []string { return []string{"cmd", "/C", line} }

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if len(cmd.Args) == 3 && strings.EqualFold(filepath.Base(cmd.Path), "cmd.exe") && cmd.Args[1] == "/C" { // the shell does not read Go's quoting
		cmd.SysProcAttr.CmdLine = `cmd /S /C "` + cmd.Args[2] + `"`
	}
}

// killGroup does nothing: Windows forgets the children of a process that has ended.
func killGroup(int) {}

func killTree(pid int) error {
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).Run()
}
