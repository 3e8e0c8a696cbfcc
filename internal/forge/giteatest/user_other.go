//go:build !linux

package giteatest

import "os/exec"

func unprivileged(_, program string) (prepare func(*exec.Cmd), path string, err error) {
	return func(*exec.Cmd) {}, program, nil
}
