package directory

import (
	"context"
	"time"

	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/read/inbox"
)

// The limits of reading ahead, in bytes on disk. Decoded, a file may take decodedGrowth times as much.
const (
	maxPrefetchedFile  = 1 << 20
	maxPrefetchedTotal = 12 << 20
	decodedGrowth      = 16
)

// prefetchTask reads a small file of increments while the server works on earlier ones.
type prefetchTask struct {
	stamp string
	// done is closed once the rest is set. content is nil after a failure, which an ordinary load will report.
	done    chan struct{}
	hash    string
	content *engine.Prefetched
}

// startPrefetches starts on the files that this batch and the next are likely to load. With a nil prefetcher it does nothing.
func (l *loader) startPrefetches(ctx context.Context, prefetcher *engine.Prefetcher) {
	if prefetcher == nil || l.noPrefetch > 0 || l.fileNamed() || l.planning() {
		return
	}
	tasks := map[string]*prefetchTask{}
	var size int64
	var before *prefetchTask
	for _, f := range l.queue[:min(len(l.queue), 2*l.lookahead())] {
		if size += min(f.Size(), maxPrefetchedFile); size > maxPrefetchedTotal || f.Unmarked || time.Until(f.Settled) > 0 {
			break
		} else if f.Size() > maxPrefetchedFile {
			continue
		}
		task := l.prefetches[f.Name]
		if task == nil || task.stamp != f.Stamp {
			task = &prefetchTask{stamp: f.Stamp, done: make(chan struct{})}
			go task.read(context.WithoutCancel(ctx), prefetcher, f, before) // It may outlast the batch.
		}
		tasks[f.Name], before = task, task
	}
	l.prefetches = tasks
}

// read waits for the task before it, so that files are read one at a time and in the order in which they are needed.
func (t *prefetchTask) read(ctx context.Context, prefetcher *engine.Prefetcher, f inbox.File, before *prefetchTask) {
	defer close(t.done)
	if before != nil {
		<-before.done
	}
	if f.Writing() {
		return
	}
	if hash, err := f.Hash(); err == nil {
		t.hash, t.content = hash, prefetcher.Read(ctx, f.Path, int(f.Size())*decodedGrowth)
	}
}

// awaitPrefetch returns what was read of a file, or nil, and its hash.
func (l *loader) awaitPrefetch(f inbox.File) (content *engine.Prefetched, hash string) {
	task := l.prefetches[f.Name]
	if task == nil || task.stamp != f.Stamp || l.noPrefetch > 0 {
		return nil, ""
	}
	<-task.done
	return task.content, task.hash
}
