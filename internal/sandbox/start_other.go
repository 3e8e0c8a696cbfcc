//go:build !linux

package sandbox

import (
	"net"
	"os/exec"
)

func startAndReceive(*exec.Cmd) (net.Listener, error) { return nil, errNotStarted }

func listenAndExec([]string) error { return errNotStarted }
