package engine

import (
	"slices"
	"time"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine/prefetch"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/source"
)

// table is what a run knows of one of its stream's tables.
type table struct {
	config    *config.Table
	installed *install.Table
	// file, if set, replaces the configured source.
	file string
	// round, if set, holds rows that were read ahead, and replaces both.
	round *prefetch.Round
	// increment is nil unless the source may be an incremental one.
	increment *increment
	// delivery is nil until the source is opened, and stays so where the table is not refreshed.
	delivery *delivery
	// previous is the delivery before this one, in a batch.
	previous *delivery
	// refused has the rows that the last merge set aside, if the caller wants them.
	refused []failure.BadRow
}

// delivery is the data that a source gives for one load.
type delivery struct {
	data   source.DataSet
	layout source.Layout
	opened time.Time
	// reopen is nil for a source that can be read only once.
	reopen func() (source.DataSet, error)
	// origin holds the columns that were added to the source's own.
	origin []source.Column
	// destination is the stream table, altered to take these columns.
	destination *install.Delivery
	// accepted is set once the stream table and the couples have accepted the columns.
	accepted bool
	// loaded is nil until the good rows are loaded.
	loaded *load.Result
}

func newTables(stream *config.Stream, file string) (tables []*table) {
	for _, cfg := range stream.Tables() {
		tables = append(tables, &table{config: cfg, file: file})
	}
	return tables
}

// delivered lists the tables whose source has been opened.
func (r *run) delivered() []*table {
	return slices.DeleteFunc(slices.Clone(r.tables), func(t *table) bool { return t.delivery == nil })
}

// close ignores the error: the source has been read to its end, or is not needed.
func (d *delivery) close() { _ = d.data.Close() }

func sameColumns(a, b source.Layout) bool {
	return slices.Equal(a.Columns, b.Columns) && a.Dialect == b.Dialect
}
