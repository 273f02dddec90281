package sqlite

import "github.com/ncruces/go-sqlite3/vfs"

const vfsName = "couplet"

func init() { vfs.Register(vfsName, readOnlyWAL{vfs.Find("os").(vfs.VFSFilename)}) }

// readOnlyWAL opens a -wal file only for reading. The library would insist on writing, which another user may not do.
type readOnlyWAL struct{ vfs.VFSFilename }

func (r readOnlyWAL) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_WAL != 0 {
		flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	}
	return r.VFSFilename.OpenFilename(name, flags)
}
