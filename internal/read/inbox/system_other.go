//go:build !linux

package inbox

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }

func renameNew(from, to string) error { return lookAndRename(from, to) }
