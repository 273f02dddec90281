package couplet

import (
	"context"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/read/parcel"
)

// The limits of reading ahead, in bytes on disk. Decoded, a file may take parcelGrowth times as much.
const (
	maxParcel    = 1 << 20
	maxReadAhead = 12 << 20
	parcelGrowth = 16
)

// reading is a small file of increments that is read while the server works on earlier ones.
type reading struct {
	stamp   string
	opening opening
	// done is closed once the rest is set. parcel is nil if anything went wrong, which the ordinary way of loading will report.
	done   chan struct{}
	hash   string
	parcel *parcel.Parcel
}

// readAhead starts on the files that this batch and the next are likely to load, as the run that is given would open them.
func (l *loader) readAhead(ctx context.Context, expected []string, last *delivery) {
	if l.stream.Load == config.Snapshot || l.stream.MaxRejects > 0 || l.apart > 0 || l.forced() || l.command == "plan" {
		return
	}
	readings := map[string]*reading{}
	var size int64
	var before *reading
	for _, f := range l.queue[:min(len(l.queue), 2*l.reach())] {
		if size += min(f.Size(), maxParcel); size > maxReadAhead || f.Unmarked || time.Until(f.Settled) > 0 {
			break
		} else if f.Size() > maxParcel {
			continue
		}
		next := l.readings[f.Name]
		if next == nil || next.stamp != f.Stamp {
			next = &reading{stamp: f.Stamp, opening: opening{file: f.Path, expected: expected, origin: last.origin}, done: make(chan struct{})}
			go l.read(context.WithoutCancel(ctx), f, next, before) // It may outlast the batch.
		}
		readings[f.Name], before = next, next
	}
	l.readings = readings
}

func (l *loader) read(ctx context.Context, f inbox.File, r, before *reading) {
	defer close(r.done)
	if before != nil {
		<-before.done
	}
	hash, err := f.Hash()
	if err != nil {
		return
	}
	if data, _, err := l.client.connect(ctx, l.stream, r.opening); err == nil {
		defer data.Close()
		r.hash = hash
		r.parcel, _ = parcel.Read(ctx, data, int(f.Size())*parcelGrowth)
	}
}

// readEarly returns what was read of a file, or nil.
func (l *loader) readEarly(f inbox.File) *reading {
	r := l.readings[f.Name]
	if r == nil || r.stamp != f.Stamp || l.apart > 0 {
		return nil
	}
	if <-r.done; r.parcel == nil {
		return nil
	}
	return r
}

// suits reports whether a file was read as the run would read it, and has the layout that the stream is fitted to.
func (r *reading) suits(run *run) bool {
	return r != nil && run.delivery != nil && sameLayout(r.parcel.Layout, run.delivery.layout) &&
		slices.Equal(r.opening.origin, run.delivery.origin) && slices.Equal(r.opening.expected, run.deployed.Tables[0].ExpectedColumns())
}
