package sqlite

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do, since a new file takes its permissions from its directory.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
