//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

// standIn gives temp the target's owner and group, and reports whether it can take the target's place.
func standIn(temp *os.File, _ string, target os.FileInfo) bool {
	stat := target.Sys().(*syscall.Stat_t)
	return stat.Nlink == 1 && temp.Chown(int(stat.Uid), int(stat.Gid)) == nil
}
