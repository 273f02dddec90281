package sourcetest

import (
	"errors"
	"fmt"
	"time"

	"github.com/couplet-db/couplet/source"
)

func (tr *trial) increments() error {
	for _, rows := range [][]Row{plainRows(50), nil} {
		up := tr.holding(rows)
		if up.Change == nil {
			tr.t.Log("the fixture has no Change, so no increment is tried")
			return nil
		}
		if err := tr.follow(up, rows); err != nil {
			return fmt.Errorf("starting from %d rows: %w", len(rows), err)
		}
	}
	return nil
}

// follow makes changes with no pause between them, so that many share a cursor value with a row already read.
func (tr *trial) follow(up Upstream, rows []Row) error {
	got, since, err := tr.advance(up, nil, nil)
	if err != nil {
		return err
	}
	if err := tr.compare(got, rows); err != nil {
		return err
	}
	var unseen []Row
	for _, step := range []struct {
		name string
		// before is changed ahead of the run, and late between its last Read and its Cursor.
		before, late []Row
	}{
		{name: "an update and an insert", before: []Row{{1, "changed", new("once")}, {2, "new", new("in a gap")}}},
		{name: "no change"},
		{name: "a change after an idle run", before: []Row{{1, "changed", new("twice")}}, late: []Row{{4, "late", new("update")}, {5, "late", new("insert")}}},
		{name: "a change made during the previous run"},
	} {
		tr.change(up, step.before)
		if got, since, err = tr.advance(up, since, step.late); err == nil {
			err = tr.includes(got, append(unseen, step.before...))
		}
		if err != nil {
			return fmt.Errorf("the increment with %s: %w", step.name, err)
		}
		unseen = step.late
	}
	return nil
}

func (tr *trial) change(up Upstream, rows []Row) {
	if len(rows) > 0 {
		tr.unlabelled(func() { up.Change(rows) })
	}
}

// advance does what a run does. It is a full one if since is nil.
func (tr *trial) advance(up Upstream, since *source.Since, late []Row) (got *extraction, next *source.Since, err error) {
	o, err := tr.open(up)
	if err != nil {
		return nil, nil, err
	}
	set, ok := o.DataSet.(source.Incremental)
	if !ok {
		return nil, nil, errors.New("the fixture has Change, but the data set is no source.Incremental")
	}
	offset, _, err := tr.offset(o)
	if err != nil {
		return nil, nil, err
	}
	next = &source.Since{Time: time.Now().Add(offset)}
	if since == nil {
		got, err = o.readAll(set.Extract(tr.ctx, source.Request{}))
	} else {
		got, err = o.readAll(set.ExtractChanges(tr.ctx, source.Request{}, *since))
	}
	if err != nil {
		return nil, nil, err
	}
	tr.change(up, late)
	if next.Cursor, err = set.Cursor(); err != nil {
		return nil, nil, fmt.Errorf("error from Cursor: %w", err)
	}
	return got, next, set.Close()
}

func (tr *trial) offset(o opening) (offset time.Duration, isClock bool, err error) {
	clock, isClock := o.DataSet.(source.Clock)
	if isClock {
		if offset, err = clock.ClockOffset(tr.ctx); err != nil {
			err = fmt.Errorf("error from ClockOffset: %w", err)
		}
	}
	return offset, isClock, err
}

func (tr *trial) clock() error {
	o, err := tr.open(tr.holding(plainRows(1)))
	if err != nil {
		return err
	}
	asked := time.Now()
	offset, isClock, err := tr.offset(o)
	switch {
	case err != nil:
		return err
	case !isClock && tr.ClockOffset != 0:
		return errors.New("the fixture has a ClockOffset, but the data set is no source.Clock")
	// A source may tell the time only to the second.
	case (offset - tr.ClockOffset).Abs() > time.Since(asked)+2*time.Second:
		return fmt.Errorf("the clock's offset is %v, want %v", offset, tr.ClockOffset)
	}
	return nil
}
