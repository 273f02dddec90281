package engine

import (
	"context"
	"errors"

	"github.com/couplet-db/couplet/internal/engine/prefetch"
)

// maxGroupRows ends a group, so that a batch can keep to its time limit.
const maxGroupRows = 50_000

// errKeySpelling undoes a group in which the server found two keys equal whose text differs, such as 1 and 01.
var errKeySpelling = errors.New("a key is spelled in more than one way")

// group is prefetched files that are loaded together. Where the couples treat each row on its own, their rows are divided
// into rounds: the first has each key's first version, the next its second, and so on. Each round is an ordinary
// load and merge, and the outcome is that of merging each file in turn.
type group struct {
	table *table
	files []*prefetch.File
	rows  int64
	// rowsIndependent is nil until the server has been asked.
	rowsIndependent *bool
}

// UsedPrefetched reports whether the batch has taken any prefetched file.
// Its errors then name no line, so after a failure the files should be loaded again without prefetching.
func (b *Batch) UsedPrefetched() bool { return b.pending.table != nil }

// addPrefetched adds a file to the group, and loads the group unless it can take more.
func (b *Batch) addPrefetched(ctx context.Context, t *table, f File) error {
	g, r := &b.pending, b.run
	g.table, g.files, g.rows = t, append(g.files, f.Prefetched.content), g.rows+int64(f.Prefetched.content.Rows())
	if g.rowsIndependent == nil && !f.Alone && t.config.DeletedWhen == "" {
		if err := r.tx.QueryRow(ctx, "SELECT couplet.separable($1)", r.installed.State.ID).Scan(&g.rowsIndependent); err != nil {
			return err
		}
	}
	if g.rowsIndependent != nil && *g.rowsIndependent && g.rows < maxGroupRows {
		return nil
	}
	return b.loadPending(ctx)
}

func (b *Batch) loadPending(ctx context.Context) error {
	t, files := b.pending.table, b.pending.files
	if b.pending.files, b.pending.rows = nil, 0; len(files) == 0 {
		return nil
	}
	var key []int
	if len(files) > 1 {
		key = t.delivery.destination.KeyCells()
	}
	for _, round := range prefetch.Rounds(files, key) {
		if err := b.loadAndMerge(ctx, "", round); err != nil {
			return err
		}
		if len(files) > 1 && t.delivery.loaded.Superseded != round.Repeats {
			return errKeySpelling
		}
	}
	for _, f := range files {
		b.countFile(f.Layout.Name)
	}
	return nil
}

// fileStarts returns the stream table's row number at which each file begins, if the last load took several, and otherwise nil.
func (t *table) fileStarts() (starts []int64) {
	if t.round == nil || len(t.round.Starts) < 2 {
		return nil
	}
	loaded := t.delivery.loaded
	for _, start := range t.round.Starts {
		starts = append(starts, loaded.LastRow-loaded.Rows+start+1)
	}
	return starts
}
