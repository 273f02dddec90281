package engine

import (
	"context"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
)

const (
	// preparedLifetime bounds how long a change that the schema fingerprint does not cover, such as one to a partition, goes unseen.
	preparedLifetime = 10 * time.Second
	// localDeletesInterval bounds how long a mass deletion goes unseen by files that have none of its rows.
	localDeletesInterval = time.Second
)

// PreparedStream is a stream as one batch prepared it for a file's columns. The next batch may reuse it,
// which saves a third of a small file's time.
type PreparedStream struct {
	// schemaFingerprint is from before the stream was prepared.
	schemaFingerprint string
	prepared          time.Time
	// localDeletesSearched is when a merge last searched for rows that were deleted locally.
	localDeletesSearched time.Time
	// installed belongs to a transaction that has ended, and serves only for what it has already read.
	installed *install.Stream
	tables    []*table
}

// Prepared follows the commit of a batch that loaded files. It returns nil if the stream cannot be reused.
func (b *Batch) Prepared() *PreparedStream {
	if b.next != nil {
		b.next.installed, b.next.tables = b.run.installed, b.run.tables
	}
	return b.next
}

// Reused reports whether the batch began with the last one's prepared stream. Its errors may then name the wrong file.
func (b *Batch) Reused() bool { return b.reused }

const fingerprintQuery = `SELECT couplet.schema_fingerprint($1, $2),
	(SELECT coalesce(sum(last_row), 0)::bigint FROM couplet.table_state t JOIN couplet.stream_state s ON s.id = t.stream_id WHERE s.name = $1)`

// install is [run.install], unless the last batch's prepared stream is still valid.
func (b *Batch) install(ctx context.Context) error {
	r, last := b.run, b.previous
	// The fingerprint does not cover what a couple's from reads.
	if !r.canReuseTables() || slices.ContainsFunc(r.config.Couples, func(c *config.Couple) bool { return !c.From.IsStreamTable() }) {
		return r.install(ctx)
	}
	var relations []string
	for _, name := range install.Relations(r.config) {
		relations = append(relations, name.SQL())
	}
	var rowsNumbered int64
	b.next = &PreparedStream{prepared: time.Now(), localDeletesSearched: time.Now()}
	if err := r.tx.QueryRow(ctx, fingerprintQuery, r.config.Name, relations).Scan(&b.next.schemaFingerprint, &rowsNumbered); err != nil {
		return err
	}
	if last == nil || last.schemaFingerprint != b.next.schemaFingerprint || last.rowsNumbered() != rowsNumbered || time.Since(last.prepared) >= preparedLifetime {
		return r.install(ctx)
	}
	b.reused, b.next.prepared, r.installed, r.tables = true, last.prepared, last.installed, last.tables
	r.installed.Notices = nil
	if time.Since(last.localDeletesSearched) < localDeletesInterval && !r.hasScope() {
		b.next.localDeletesSearched, r.merging.SkipLocalDeletes = last.localDeletesSearched, true
	}
	_, err := r.tx.Exec(ctx, "SELECT set_config('timezone', $1, true)", r.installed.State.Timezone)
	return err
}

// rowsNumbered adds up the tables' last row numbers. The stored sum differs once another process has loaded the stream.
func (p *PreparedStream) rowsNumbered() (sum int64) {
	for _, t := range p.tables {
		sum += t.delivery.loaded.LastRow
	}
	return sum
}
