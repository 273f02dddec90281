// Package database is what all SQL sources share: their options, the choice of what to select, and
// the cursor. A connector implements [Backend] and returns [New] from its Open.
package database

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A timezone must mean the same on a machine with no zone files.

	"github.com/couplet-db/couplet/source"
)

// The values that a zero option stands for.
const (
	DefaultOverlap  = 5 * time.Minute
	DefaultParallel = 2
)

// Options say what to extract.
type Options struct {
	// Table is a name as in the catalog, with an optional schema. Either it or Query is set.
	Table, Query string
	// UpdatesQuery selects what has changed since the time in its one parameter.
	UpdatesQuery string
	// Cursor names a time, date or number column that rises whenever its row changes.
	Cursor string
	// Timezone is the IANA zone that zoneless times are written in. Without it, any zone is allowed for.
	Timezone string
	// TimeOffset is the source's clock less this machine's. Without it, that is measured.
	TimeOffset *time.Duration
	// Overlap is how far back each increment reads again.
	Overlap time.Duration
	// Parallel is the most readers to use.
	Parallel int
}

// Resolve checks the options and fills in their defaults.
func (o Options) Resolve() (Options, error) {
	switch {
	case (o.Table == "") == (o.Query == ""):
		return o, errors.New("give either table or query")
	case o.Cursor != "" && o.UpdatesQuery != "":
		return o, errors.New("give cursor or updates_query, not both")
	case o.Overlap < 0 || o.Parallel < 0:
		return o, errors.New("overlap and parallel cannot be negative")
	}
	if _, err := time.LoadLocation(o.Timezone); err != nil {
		return o, fmt.Errorf("timezone %q is not known: give a name such as Europe/Paris", o.Timezone)
	}
	if o.Overlap == 0 {
		o.Overlap = DefaultOverlap
	}
	if o.Parallel == 0 {
		o.Parallel = DefaultParallel
	}
	o.Query = strings.TrimRight(o.Query, "; \t\r\n")
	o.UpdatesQuery = strings.TrimRight(o.UpdatesQuery, "; \t\r\n")
	return o, nil
}

// Name is the data set's [source.Layout] name.
func (o Options) Name() string {
	if o.Table != "" {
		return o.Table
	}
	return "query"
}

// Subquery makes a query fit to follow FROM, even if it ends in a comment.
func Subquery(query string) string { return "(\n" + query + "\n) AS couplet_source" }

// Backend is one kind of SQL server, opened on resolved options. An incremental extraction calls
// Discover, Marker, Observe, Value and Read, in that order; any other calls Discover and Read.
type Backend interface {
	// Discover and Close are those of [source.DataSet].
	Discover(ctx context.Context) (source.Layout, error)
	Close() error

	// Table is Options.Table, quoted.
	Table() string
	// Marker describes the column Options.Cursor, or else the parameter of Options.UpdatesQuery.
	Marker(ctx context.Context) (Marker, error)
	// Observe reads the source's clock and open transactions. It may be called more than once.
	// Read must see whatever had committed by the latest call.
	Observe(ctx context.Context) (Moment, error)
	// Value returns the text of a query's only cell, or "" for NULL. A time is spelled as
	// [TimeLayout] or [time.DateOnly], with any fraction. It must see nothing that Read will not.
	Value(ctx context.Context, query string, args ...string) (string, error)
	// Read extracts the layout's columns, by name, from the selection.
	Read(ctx context.Context, request source.Request, selection Selection) ([]source.RecordSet, error)
}

// Selection is the rows to read.
type Selection struct {
	// From follows FROM. IsTable says that it is the backend's Table, and so may be divided among readers.
	From    string
	IsTable bool
	// Where is a condition in parentheses, or empty.
	Where string
	// Args are the parameters of From and Where: none, or one time or number.
	Args []string
	// Seen is the [Moment.Snapshot] of the previous extraction. Rows that it saw as they are now may be left out.
	Seen string
}

// TimeLayout is how times pass to and from a backend. An [Instant] is in UTC.
const TimeLayout = time.DateTime

// Kind is what a cursor's values are.
type Kind uint8

// The kinds of cursor.
const (
	// Instant is a time whose zone is known. The backend's session must be in UTC.
	Instant Kind = iota
	// Wall is a time or date without a zone.
	Wall
	// Number is a number that only rises.
	Number
)

// Marker says how to compare with a cursor.
type Marker struct {
	Kind Kind
	// Column is SQL for the cursor's value, and Parameter for the one argument that it is compared
	// with, such as "?". An updates query needs neither.
	Column, Parameter string
}

// Moment is the state of a source as an extraction begins. Only Now is required.
type Moment struct {
	// Now is the source's clock.
	Now time.Time
	// Oldest is when the oldest open transaction began, of those that show it, or zero.
	Oldest time.Time
	// Undated is set if a transaction may be open that does not show when it began.
	Undated bool
	// Open identifies open transactions.
	Open []string
	// Every transaction numbered below Ended has ended, and none from Begun on has a number yet.
	Ended, Begun uint64
	// Snapshot comes back to the next extraction as [Selection.Seen].
	Snapshot string
}

// New makes a data set of a backend. It is a [source.Incremental] and a [source.Clock] if the
// options, which must be resolved, have a cursor or an updates query.
func New(backend Backend, opts Options) source.DataSet {
	whole := dataSet{backend, opts}
	if opts.Cursor == "" && opts.UpdatesQuery == "" {
		return whole
	}
	return &incremental{dataSet: whole}
}

type dataSet struct {
	Backend
	opts Options
}

func (d dataSet) Extract(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
	if _, err := d.Discover(ctx); err != nil {
		return nil, err
	}
	return d.Read(ctx, request, d.everything())
}

func (d dataSet) everything() Selection {
	if d.opts.Table != "" {
		return Selection{From: d.Table(), IsTable: true}
	}
	return Selection{From: Subquery(d.opts.Query)}
}
