package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Address is where a program in a sandbox reaches the listener that Start
// returns. Nothing else is on its network.
const Address = "127.0.0.1:28377"

// enterArg, as the first argument, tells this program that it is in a sandbox.
const enterArg = "--enter-sandbox"

// Access is what a program may use besides the system's programs.
type Access struct {
	// Read lists files and folders that it sees, read-only, at their own paths.
	Read []string
	// Write maps the paths of its writable folders to the real ones.
	Write map[string]string
}

// Start starts cmd in a sandbox, where cmd.Dir is a path that access gives. It
// returns a listener at the sandbox's own Address. The caller waits for cmd.
//
// A socket belongs to the network where it was made. So this very program runs
// first in the sandbox, listens there, hands the socket out and becomes cmd:
// its main function must begin with Enter.
func (b *Box) Start(cmd *exec.Cmd, access Access) (net.Listener, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	inside := "/run/sandbox/" + filepath.Base(self)
	args := slices.Concat([]string{b.program}, b.flags, []string{"--ro-bind", self, inside})
	for _, path := range access.Read {
		args = append(args, "--ro-bind-try", path, path)
	}
	for path, dir := range access.Write {
		args = append(args, "--bind", dir, path)
	}
	args = append(args, "--chdir", cmd.Dir, "--", inside, enterArg, cmd.Path)
	// A nil Env would hand over the caller's.
	cmd.Path, cmd.Args, cmd.Dir, cmd.Env = b.program, append(args, cmd.Args[1:]...), "", append([]string{}, cmd.Env...)
	return startAndReceive(cmd)
}

// Enter returns at once, unless Start began this process.
func Enter() {
	if len(os.Args) > 2 && os.Args[1] == enterArg {
		fmt.Fprintln(os.Stderr, listenAndExec(os.Args[2:]))
		os.Exit(cannotRun)
	}
}

// cannotRun is the status with which a shell reports that it could not run a program.
const cannotRun = 126

var errNotStarted = errors.New("the sandbox could not start")
