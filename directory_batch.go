package couplet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/source"
)

// errUnsteady undoes a batch.
var errUnsteady = errors.New("changed or vanished while it was being loaded; run again once it is complete")

// batch is the files of one transaction. The outcome does not depend on how they are batched.
type batch struct {
	*loader
	run *run
	// limit is how many files it may load, from the first covered of the queue. taken is how many of those it has dealt with.
	limit, covered, taken int
	// current is the file in hand.
	current *inbox.File
	// finished are those that the ledger has once the batch commits, whether it loaded them or not.
	loaded, finished []inbox.File
	skipped          []string
	entries          []store.Entry
	group            group
	total            Report
	// next is the fitting that it will leave. reused is set if it began with the last batch's.
	next   *fitting
	reused bool
}

// work runs under the stream's lock, so what the ledger says holds until the commit.
func (b *batch) work(ctx context.Context) (err error) {
	r := b.run
	if b.covered, err = b.consult(ctx, r.tx); err != nil {
		return err
	}
	if b.limit, err = b.allowance(ctx, r.tx); err != nil {
		return err
	}
	if err := b.fill(ctx); err != nil || len(b.entries) == 0 {
		return err
	}
	if err := store.SaveEntries(ctx, r.tx, b.stream.Name, b.entries); err != nil {
		return err
	}
	if retain := b.stream.Retain; retain > 0 && len(b.loaded) > 0 && time.Since(b.expired) > min(retain/10, time.Minute) {
		b.expired = time.Now()
		if err := store.Expire(ctx, r.tx, r.deployed.State, retain, b.dir.Lacks); err != nil {
			return err
		}
	}
	for _, f := range b.loaded {
		if err := f.Confirm(); unsteady(err) {
			return fmt.Errorf("%s %w", f.Name, errUnsteady)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func unsteady(err error) bool {
	return errors.Is(err, inbox.ErrChanged) || errors.Is(err, fs.ErrNotExist)
}

// fill takes files from the queue, and leaves their sum as the run's report.
func (b *batch) fill(ctx context.Context) error {
	for ; b.taken < b.covered && !b.full(); b.taken++ {
		b.current = &b.queue[b.taken]
		if goOn, err := b.take(ctx, *b.current); err != nil {
			return err
		} else if !goOn {
			break
		}
	}
	if err := b.loadGroup(ctx); err != nil {
		return err
	}
	report := b.run.report
	b.current, report.Files, report.Refresh, report.Couples, report.Notices = nil, b.total.Files, b.total.Refresh, b.total.Couples, b.total.Notices
	return nil
}

func (b *batch) full() bool {
	if len(b.loaded) == 0 || b.command == "plan" {
		return b.limit == 0
	}
	return len(b.loaded) == b.limit || time.Since(b.run.report.Started) > batchTime || b.rate() > 0 && b.rows() >= int64(b.rate())
}

func (b *batch) rows() int64 {
	if b.total.Refresh == nil {
		return int64(b.group.rows)
	}
	return b.total.Refresh.Rows + int64(b.group.rows)
}

// take deals with one file. One that is not complete keeps those after it back, since they may depend on it.
func (b *batch) take(ctx context.Context, f inbox.File) (goOn bool, err error) {
	if b.has(f) {
		b.finished = append(b.finished, f)
		return true, nil
	}
	if time.Until(f.Settled) > 0 {
		return false, nil
	}
	var hash string
	early := b.readEarly(f)
	if early != nil {
		hash = early.hash
	} else if !f.Unmarked {
		hash, err = f.Hash()
	}
	switch change := f.Confirm(); {
	case errors.Is(change, fs.ErrNotExist) && !b.forced():
		return true, nil
	case errors.Is(change, inbox.ErrChanged):
		b.holdup = f.Name + " is still being written, so it and any later files wait"
		return false, nil
	case change != nil:
		return false, change
	case f.Unmarked:
		b.holdup = fmt.Sprintf("there is no %s%s yet, so %[1]s and any later files wait", f.Name, b.dir.Marker)
		return false, nil
	case err != nil:
		return false, err
	}
	if b.intake.Ledger[f.Key()].Hash == hash && !b.forced() {
		b.skipped = append(b.skipped, f.Key())
	} else if err := b.load(ctx, f, early); err != nil {
		return false, err
	}
	b.finished, b.entries = append(b.finished, f), append(b.entries, store.Entry{Name: f.Key(), Hash: hash, Stamp: f.Stamp})
	return true, nil
}

func (b *batch) load(ctx context.Context, f inbox.File, early *reading) (err error) {
	r := b.run
	if f.Size() == 0 && !b.stream.AllowEmpty {
		return fmt.Errorf("%s is empty; if that is a valid delivery, set allow_empty: true on the stream", f.Name)
	}
	if r.deployed == nil {
		if err := b.open(ctx); err != nil {
			return err
		}
	}
	if r.opts.File = f.Path; early.suits(r) {
		err = b.gather(ctx, early.parcel)
	} else if err = b.loadGroup(ctx); err == nil {
		if err = b.deliver(ctx, nil, nil); err == nil {
			b.total.addFile(r.delivery.layout.Name)
			b.readAhead(ctx, r.deployed.Tables[0].ExpectedColumns(), r.delivery)
		}
	}
	if err == nil {
		b.loaded = append(b.loaded, f)
	}
	return err
}

// deliver refreshes and merges the file in hand or, in its place, a round of a group. starts is that round's.
func (b *batch) deliver(ctx context.Context, read source.DataSet, starts []int64) error {
	r := b.run
	r.read, r.previous, r.delivery, r.report.Couples = read, r.delivery, nil, nil
	for _, option := range []string{"added", "removed", "files"} {
		delete(r.merging, option)
	}
	if err := r.refresh(ctx); err != nil {
		return err
	}
	r.previous = nil // The delivery refers to the run, so each would keep all earlier ones in memory.
	if loaded := r.delivery.loaded; len(starts) > 1 {
		numbers := make([]string, len(starts))
		for i, start := range starts {
			numbers[i] = strconv.FormatInt(loaded.LastRow-loaded.Rows+start+1, 10)
		}
		r.merging["files"] = "{" + strings.Join(numbers, ",") + "}"
	}
	if err := r.merge(ctx); err != nil {
		return err
	}
	if len(b.stream.Scope) == 0 {
		r.merging["audited"] = true
	}
	r.report.Refresh.Source = ""
	b.total.add(&Report{Refresh: r.report.Refresh, Couples: r.report.Couples, Notices: r.deployed.Notices})
	return nil
}
