//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMemory is in bytes. Linux never gives less than this process's own peak.
func peakMemory(s *os.ProcessState) int64 {
	peak := s.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return int64(peak) //nolint:unconvert // it is narrower on 32-bit systems
}
