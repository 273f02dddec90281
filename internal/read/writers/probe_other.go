//go:build !linux

package writers

import "os"

// Probe reports whether any process has the file open for writing, and whether the system can tell. Only Linux can.
func Probe(*os.File) (writing, known bool) { return false, false }
