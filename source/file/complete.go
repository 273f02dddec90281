package file

import (
	"context"

	"github.com/couplet-db/couplet/internal/read/writers"
)

// probe is replaced by tests of a system that has no leases.
var probe = writers.Probe

// awaitWriter returns once the file that the input has open is complete.
func (d *dataSet) awaitWriter(ctx context.Context) error {
	var watch writers.Watch
	first := true
	return writers.Await(ctx, func() (bool, error) {
		if !first || d.path == "" {
			if err := d.reopen(); err != nil {
				return false, err
			}
		}
		first = false
		in, ok := d.in.(*regular)
		if !ok {
			return true, nil
		}
		settled := watch.Settled(in.opened)
		// The probe follows the stat, so that verify sees whatever is written after it.
		if writing, known := probe(in.file); known {
			return !writing && in.verify() == nil, nil
		}
		return d.opts.Settled || settled, nil
	})
}

// reopen takes the file as it is now. A path is opened anew, since a writer that gives up may remove or replace its file.
func (d *dataSet) reopen() (err error) {
	if d.path == "" {
		if in, ok := d.in.(*regular); ok {
			in.opened, err = in.file.Stat()
		}
		return err
	}
	in, err := openPath(d.path)
	if err == nil {
		_ = d.in.Close() // Nothing has been read.
		d.in = in
	}
	return err
}
