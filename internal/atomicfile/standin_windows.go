package atomicfile

import (
	"os"
	"syscall"
)

// standIn reports whether a new file can take the place of the one at path.
func standIn(_ *os.File, path string, _ os.FileInfo) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info) == nil && info.NumberOfLinks == 1
}
