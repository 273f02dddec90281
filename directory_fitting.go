package couplet

import (
	"context"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/source"
)

// fittingLife bounds how long a change that couplet.footing does not cover, such as one to a partition, goes unseen.
const fittingLife = 10 * time.Second

// auditLife bounds how long a mass deletion goes unseen by files that have none of its rows.
const auditLife = time.Second

// fitting is a stream as one transaction fitted it to a layout. The next may use it, which saves a third of a small file's time.
type fitting struct {
	// footing is couplet.footing from before the fitting was made.
	footing string
	// audited is when a merge last searched for rows that were deleted locally.
	made, audited time.Time
	// deployed belongs to a transaction that has ended, and serves only for what it has already read.
	deployed *install.Stream
	delivery *delivery
}

// open gives the run its deployed stream: the last transaction's, if nothing has changed under it.
func (b *batch) open(ctx context.Context) (err error) {
	r, last := b.run, b.kept
	// The footing does not cover what a from reads.
	if r.reusable() && !slices.ContainsFunc(r.config.Couples, func(c *config.Couple) bool { return !c.From.IsStreamTable() }) {
		var lastRow int64
		b.next = &fitting{made: time.Now(), audited: time.Now()}
		err = r.tx.QueryRow(ctx, "SELECT couplet.footing($1, $2), coalesce((SELECT max(last_row) FROM couplet.table_state t JOIN couplet.stream_state s ON s.id = t.stream_id WHERE s.name = $1), 0)",
			r.config.Name, tablesOf(r.config)).Scan(&b.next.footing, &lastRow)
		if err != nil {
			return err
		}
		if last != nil && last.footing == b.next.footing && last.delivery.loaded.LastRow == lastRow && time.Since(last.made) < fittingLife {
			b.reused, b.next.made, r.deployed, r.delivery = true, last.made, last.deployed, last.delivery
			if r.deployed.Notices = nil; time.Since(last.audited) < auditLife && len(r.config.Scope) == 0 {
				b.next.audited, r.merging["audited"] = last.audited, true
			}
			_, err = r.tx.Exec(ctx, "SELECT set_config('timezone', $1, true)", r.deployed.State.Timezone)
			return err
		}
	}
	r.deployed, err = install.Open(ctx, r.tx, r.file, r.config)
	return err
}

// keep follows the commit of a batch that loaded files.
func (b *batch) keep() {
	if b.kept = b.next; b.kept != nil {
		b.kept.deployed, b.kept.delivery = b.run.deployed, b.run.delivery
	}
}

func tablesOf(cfg *config.Stream) (tables []string) {
	for _, name := range install.Relations(cfg) {
		tables = append(tables, name.SQL())
	}
	return tables
}

// reusable reports whether a table that was fitted to one file may take another. It would name the first in
// rejected rows and in errors, and only a scan repeats a failure with a fresh one.
func (r *run) reusable() bool { return r.partial && r.config.MaxRejects == 0 }

// follow readies a transaction for another file, and reports whether the stream table is fitted to it already.
func (r *run) follow(ctx context.Context) (fitted bool, err error) {
	d, last := r.delivery, r.previous
	if r.reusable() && sameLayout(d.layout, last.layout) {
		d.table = last.table
		return true, nil
	}
	r.deployed, err = install.Open(ctx, r.tx, r.file, r.config)
	return false, err
}

func sameLayout(a, b source.Layout) bool {
	return slices.Equal(a.Columns, b.Columns) && a.Dialect == b.Dialect
}
