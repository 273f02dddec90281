package inbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/read/writers"
)

// Writing reports whether the file waits only for a process that has it open for writing.
func (f File) Writing() bool { return !f.Unmarked && writers.Has(f.Path) }

// AwaitWriter waits until the writer of files[i] has closed it, and then puts the version that it left in its place in the order.
func (d *Dir) AwaitWriter(ctx context.Context, files []File, i int) error {
	f := files[i]
	if err := writers.Await(ctx, func() (bool, error) { return !f.Writing(), nil }); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	if now, err := d.Stat(f.Name); err == nil { // Otherwise Confirm reports it.
		if !f.Settled.IsZero() { // A file that the user named was not listed, and need not settle.
			d.date(&now)
		}
		now.sortKey = f.sortKey
		files[i] = now
		slices.SortFunc(files, d.compare)
	}
	return nil
}
