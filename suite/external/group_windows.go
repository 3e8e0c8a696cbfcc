package external

import (
	"os/exec"
	"strconv"
)

// asGroup makes the end of cmd's context kill its children too. Windows cannot
// find them once their parent has exited, so killAll does nothing.
func asGroup(cmd *exec.Cmd) (killAll func()) {
	cmd.Cancel = func() error {
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
	return func() {}
}
