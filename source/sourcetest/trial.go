package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/couplet-db/couplet/source"
)

// patience is how long a goroutine has to end after Close.
var patience = 10 * time.Second

var trials atomic.Int64

// A trial is one run of one check.
type trial struct {
	Fixture
	t *testing.T
	// ctx has the label that the connector's goroutines inherit, which tells them from those of other tests.
	ctx    context.Context
	opened []source.DataSet
}

func (c check) try(t *testing.T, fixture Fixture) (err error) {
	label := fmt.Sprint("sourcetest-", trials.Add(1))
	tr := &trial{Fixture: fixture, t: t}
	pprof.Do(t.Context(), pprof.Labels("trial", label), func(ctx context.Context) {
		tr.ctx = ctx
		defer func() {
			for _, set := range tr.opened {
				_ = set.Close() // The Close check looks at the outcome.
			}
		}()
		err = c.run(tr)
	})
	if err != nil {
		return err
	}
	return tr.awaitGoroutines(label)
}

// awaitGoroutines polls, since nothing signals the end of another package's goroutine.
func (tr *trial) awaitGoroutines(label string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		var profile strings.Builder
		if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
			return err
		}
		left := slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
			return !strings.Contains(stack, `"`+label+`"`) ||
				slices.ContainsFunc(tr.Background, func(name string) bool { return strings.Contains(stack, name) })
		})
		if len(left) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("goroutines outlive Close:\n%s", strings.Join(left, "\n\n"))
		}
	}
}

// unlabelled runs the fixture's own code, whose goroutines are not the connector's.
func (tr *trial) unlabelled(do func()) {
	pprof.SetGoroutineLabels(context.Background())
	defer pprof.SetGoroutineLabels(tr.ctx)
	do()
}

func (tr *trial) holding(rows []Row) (up Upstream) {
	tr.unlabelled(func() { up = tr.New(tr.t, slices.Clone(rows)) })
	return up
}

// opening is a data set that has been discovered.
type opening struct {
	source.DataSet
	layout source.Layout
}

func (tr *trial) open(up Upstream) (opening, error) {
	set, err := up.Open(tr.ctx)
	if err != nil {
		return opening{}, fmt.Errorf("cannot open the data set: %w", err)
	}
	tr.opened = append(tr.opened, set)
	layout, err := set.Discover(tr.ctx)
	if err != nil {
		return opening{}, fmt.Errorf("error from Discover: %w", err)
	}
	return opening{set, layout}, nil
}

// snapshot opens the source, reads it all and closes it.
func (tr *trial) snapshot(up Upstream, request source.Request) (*extraction, error) {
	o, err := tr.open(up)
	if err != nil {
		return nil, err
	}
	got, err := o.readAll(o.Extract(tr.ctx, request))
	return got, errors.Join(err, o.Close())
}

// roundTrip checks that rows arrive as they were given.
func (tr *trial) roundTrip(rows []Row) error {
	got, err := tr.snapshot(tr.holding(rows), source.Request{})
	if err != nil {
		return err
	}
	return tr.compare(got, rows)
}

// many is more rows than fit a batch or a pipe.
const many = 5000

func plainRows(count int) []Row {
	rows := make([]Row, count)
	for i := range rows {
		// The gaps and the last, distant ID try readers that divide a range of keys.
		rows[i] = Row{ID: int64(i*3 + 1), Name: fmt.Sprint("name ", i), Note: new(fmt.Sprint("a note on row ", i))}
	}
	rows[count-1].ID = 2_000_000_000
	return rows
}

func notedRows(notes []*string) []Row {
	rows := plainRows(len(notes))
	for i := range rows {
		rows[i].Note = notes[i]
	}
	return rows
}
