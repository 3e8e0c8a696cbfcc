package giteatest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// unprivileged returns how to start the program so that it is not root, which
// Gitea refuses to be. Root's cache is closed to others, so that takes a copy.
func unprivileged(dir, program string) (prepare func(*exec.Cmd), path string, err error) {
	const nobody = 65534
	attr := syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	prepare = func(cmd *exec.Cmd) { cmd.SysProcAttr = &attr }
	if os.Geteuid() != 0 {
		return prepare, program, nil
	}
	attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	path = filepath.Join(dir, "gitea")
	if os.Link(program, path) != nil {
		err = exec.Command("cp", program, path).Run()
	}
	return prepare, path, errors.Join(err, os.Chown(dir, nobody, nobody), os.Chown(filepath.Join(dir, "app.ini"), nobody, nobody))
}
