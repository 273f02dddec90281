package file

import (
	"context"
	"io/fs"
	"time"

	"github.com/couplet-db/couplet/internal/read/writers"
)

// probe is replaced by tests of a system that has no leases.
var probe = writers.Probe

// awaitWriter returns once the file that the input has open is complete. It opens the path anew
// for each look, since a writer that gives up may remove or replace its file.
func (d *dataSet) awaitWriter(ctx context.Context) error {
	var last fs.FileInfo
	var written time.Time
	return writers.Await(ctx, func() (bool, error) {
		if last != nil {
			in, err := openPath(d.path)
			if err != nil {
				return false, err
			}
			_ = d.in.Close() // Nothing has been read.
			d.in = in
		}
		in, ok := d.in.(*regular)
		if !ok {
			return true, nil
		}
		if last == nil || !sameVersion(last, in.opened) {
			// The file may be dated by a clock that is ahead of ours, or behind it.
			if written = time.Now(); last == nil && in.opened.ModTime().Before(written) {
				written = in.opened.ModTime()
			}
		}
		last = in.opened
		// The probe follows the stat, so that verify sees whatever is written after it.
		if writing, known := probe(in.file); known {
			return !writing && in.verify() == nil, nil
		}
		return d.opts.Settled || time.Since(written) >= writers.Settle, nil
	})
}

func sameVersion(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
