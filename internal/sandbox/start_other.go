//go:build !linux

package sandbox

import (
	"net"
	"os/exec"
)

func startAndReceive(*exec.Cmd) (net.Listener, error) { return nil, errNotEntered }

func sendAndBecome([]string) error { return errNotEntered }
