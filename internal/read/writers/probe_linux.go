package writers

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// remote lists the file systems whose leases say nothing of writers: they refuse one unless the server has delegated the file.
var remote = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}

// Probe reports whether any process has the file open for writing, and whether the system can tell. It cannot unless f is read-only.
//
// The kernel refuses a read lease on such a file. The lease is given back at once, since it would hold up the next writer.
// Only the file's owner, or a process with CAP_LEASE, may ask for one.
func Probe(f *os.File) (writing, known bool) {
	fd := f.Fd()
	if flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0); err != nil || flags&unix.O_ACCMODE != unix.O_RDONLY {
		return false, false
	}
	var fs unix.Statfs_t
	if err := unix.Fstatfs(int(fd), &fs); err != nil || slices.Contains(remote, uint32(fs.Type)) {
		return false, false
	}
	if _, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		writing = errors.Is(err, unix.EAGAIN)
		return writing, writing
	}
	_, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK) // Closing the file ends the lease too.
	return false, true
}
