package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// handoff is the descriptor of a command's first extra file.
const handoff = 3

func startAndReceive(cmd *exec.Cmd) (net.Listener, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = syscall.Close(pair[0]) }()
	theirs := os.NewFile(uintptr(pair[1]), "handoff")
	cmd.ExtraFiles = []*os.File{theirs}
	err = cmd.Start()
	_ = theirs.Close() // so that the read ends if the sandbox does
	if err != nil {
		return nil, err
	}
	l, err := receive(pair[0])
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return l, err
}

func receive(socket int) (net.Listener, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	n, err := 0, error(syscall.EINTR)
	for err == syscall.EINTR { //nolint:errorlint // a bare errno
		_, n, _, _, err = syscall.Recvmsg(socket, make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC)
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:max(n, 0)])
	if len(messages) != 1 {
		return nil, errNotStarted
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	return net.FileListener(file)
}

// listenAndExec returns only if it fails.
func listenAndExec(args []string) error {
	l, err := net.Listen("tcp", Address)
	if err != nil {
		return err
	}
	file, err := l.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := exec.LookPath(args[0]); err != nil {
		return err
	}
	if err := syscall.Sendmsg(handoff, []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0); err != nil {
		return err
	}
	syscall.CloseOnExec(handoff)
	return fmt.Errorf("cannot run %s: %w", args[0], syscall.Exec(args[0], args, os.Environ()))
}
