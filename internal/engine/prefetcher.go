package engine

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/connect"
	"github.com/couplet-db/couplet/internal/engine/prefetch"
)

// Prefetcher reads small files into memory, outside any transaction, as a batch would open them.
type Prefetcher struct {
	sources connect.Sources
	table   *config.Table
	opts    connect.Options
}

// Prefetched is a file that a [Prefetcher] has read.
type Prefetched struct {
	content *prefetch.File
	opts    connect.Options
}

// Prefetcher follows a successful [Batch.Add]. It returns nil if the stream's files cannot be prefetched:
// they are snapshots, may have rejected rows, or fill several tables.
func (b *Batch) Prefetcher() *Prefetcher {
	t := b.run.onlyTable()
	if t == nil || t.config.Load == config.Snapshot || t.config.MaxRejects > 0 {
		return nil
	}
	return &Prefetcher{b.run.engine.sources, t.config, connect.Options{Expected: t.installed.ExpectedColumns(), Origin: t.delivery.origin}}
}

// Read decodes a file into at most limit bytes. It returns nil after any failure, which an ordinary load will report.
func (p *Prefetcher) Read(ctx context.Context, path string, limit int) *Prefetched {
	opts := p.opts
	opts.File = path
	data, _, err := p.sources.Open(ctx, p.table, opts)
	if err != nil {
		return nil
	}
	defer data.Close()
	content, err := prefetch.Read(ctx, data, limit)
	if err != nil {
		return nil
	}
	return &Prefetched{content, opts}
}

// suits reports whether the file was read as it would be now, and has the columns that the table is prepared for.
func (p *Prefetched) suits(t *table) bool {
	return p != nil && t != nil && t.delivery != nil && sameColumns(p.content.Layout, t.delivery.layout) &&
		slices.Equal(p.opts.Origin, t.delivery.origin) && slices.Equal(p.opts.Expected, t.installed.ExpectedColumns())
}

// onlyTable returns nil for a stream with several tables.
func (r *run) onlyTable() *table {
	if len(r.tables) != 1 {
		return nil
	}
	return r.tables[0]
}
