//go:build unix

package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
)

// peakMemory is the most bytes that a process had resident. Linux starts a child's count at its
// parent's peak, so the figure is never below this program's own since forgetPeakMemory.
func peakMemory(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}

// forgetPeakMemory keeps the memory that writing a feed took out of the next child's figure. Only Linux needs it.
func forgetPeakMemory() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o200)
}
