package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/couplet-db/couplet/internal/read/writers"
	"github.com/couplet-db/couplet/source"
)

// file is a database that is read without getting in the way of its application.
//
// A database in WAL mode has a -wal and a -shm file while it is in use. Left alone, SQLite would create
// missing ones as the reader's own, and an application under another user could no longer write.
type file struct {
	path string
	conn *sqlite3.Conn
	// locker holds a shared lock on a database in WAL mode, which keeps the application from removing the two files.
	locker *sqlite3.Conn
	// version is set if the database is read without the two files. It is how the file was at the time seen.
	version fs.FileInfo
	seen    time.Time
}

func (f *file) open(ctx context.Context) (err error) {
	// The two files lie beside the database itself, not beside a link to it.
	if f.path, err = filepath.EvalSymlinks(f.path); err != nil {
		return err
	}
	if f.locker, err = f.connect("immutable=1"); err != nil {
		return err
	}
	pointer, err := f.locker.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	if err != nil {
		return err
	}
	if main := pointer.(vfs.File); inWALMode(main) {
		if err := f.awaitWAL(ctx, main); err != nil {
			return err
		}
	}
	if f.version != nil {
		f.conn, err = f.connect("immutable=1")
	} else {
		f.conn, err = f.connect("vfs=" + vfsName)
	}
	if err != nil {
		return err
	}
	return f.conn.BusyTimeout(lockWait)
}

// begin starts a read transaction, which lasts until the statement is closed, and has ctx interrupt the connection.
func (f *file) begin(ctx context.Context) (stmt *sqlite3.Stmt, err error) {
	f.conn.SetInterrupt(ctx)
	waitErr := writers.Await(ctx, func() (bool, error) {
		if stmt, _, err = f.conn.Prepare("PRAGMA schema_version"); err == nil && !stmt.Step() {
			stmt, err = nil, stmt.Close()
		}
		// A reader that may not write the -shm file has to wait until an application that is starting has filled it.
		return !errors.Is(err, sqlite3.IOERR_LOCK) && !errors.Is(err, sqlite3.READONLY_RECOVERY), nil
	})
	if err != nil {
		err = errors.Join(err, cmp.Or(ctx.Err(), waitErr))
	}
	return stmt, err
}

func (f *file) connect(parameters string) (*sqlite3.Conn, error) {
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(f.path), RawQuery: parameters}
	return sqlite3.OpenFlags(uri.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
}

func (f *file) close() error { return errors.Join(f.conn.Close(), f.locker.Close()) }

func inWALMode(main vfs.File) bool {
	const readVersion, wal = 19, 2
	var header [readVersion + 1]byte
	_, err := main.ReadAt(header[:], 0)
	return err == nil && string(header[:16]) == "SQLite format 3\x00" && header[readVersion] == wal
}

// awaitWAL locks the database, and returns once it has its two files or can be read without them.
func (f *file) awaitWAL(ctx context.Context, main vfs.File) error {
	var watch writers.Watch
	return writers.Await(ctx, func() (bool, error) {
		if main.Lock(vfs.LOCK_SHARED) != nil {
			return false, nil //nolint:nilerr // A writer has the file to itself.
		}
		seen := time.Now()
		info, err := os.Stat(f.path)
		if err != nil {
			return false, err
		}
		// An application that starts now creates the -shm file before it writes to the -wal file, so this look comes first.
		log, _ := os.Stat(f.path + "-wal") // There may be none.
		if provide(f.path+"-wal", info) && provide(f.path+"-shm", info) {
			return true, nil
		}
		if log != nil && log.Size() > 0 {
			return false, errors.New("its -wal file has changes, and only its owner can create the -shm file that is needed to read them: " +
				"open the database once as that user, or run as that user")
		}
		// The time of a file that was just written might not show the next write.
		if watch.Settled(info) {
			f.version, f.seen = info, seen
		}
		return f.version != nil, nil
	})
}

// provide reports whether path exists, if need be as a new file with the database's owner and permissions.
func provide(path string, database fs.FileInfo) bool {
	if _, err := os.Lstat(path); err == nil {
		return true
	}
	// It gets its name last, so that the application never finds a file that it cannot write.
	temp, err := os.CreateTemp(filepath.Dir(path), ".couplet-")
	if err != nil {
		return false
	}
	defer os.Remove(temp.Name())
	if err = errors.Join(temp.Chmod(database.Mode().Perm()|0o600), copyOwner(temp, database), temp.Close()); err == nil {
		err = os.Link(temp.Name(), path)
	}
	return err == nil || errors.Is(err, fs.ErrExist)
}

// verify fails if the rows read so far may not be those of one moment.
// Without the -shm file, nothing keeps an application that has started meanwhile from making a checkpoint.
func (f *file) verify() error {
	if f.version == nil {
		return nil
	}
	now, err := os.Stat(f.path)
	if err == nil && !writers.SameVersion(now, f.version) {
		err = source.Unavailable(fmt.Errorf("%s changed while it was being read; run again", f.path))
	}
	return err
}
