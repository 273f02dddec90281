// Package sourcetest holds a connector to the contract of package source.
//
//	func TestConformance(t *testing.T) {
//		sourcetest.Run(t, sourcetest.Fixture{
//			New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
//				table := createTable(t, rows)
//				return sourcetest.Upstream{
//					Open: func(ctx context.Context) (source.DataSet, error) { return open(ctx, table) },
//				}
//			},
//		})
//	}
//
// The suite sees only what Couplet sees. That a cancelled query leaves the source's server, and
// that a lost connection is an error, are for the connector's own tests.
package sourcetest

import (
	"context"
	"testing"
	"time"

	"github.com/couplet-db/couplet/source"
)

// Row is a row of a table with the columns id, name and note. The data set may spell those in any
// letter case, give them in any order, and have others, such as a time of change.
type Row struct {
	// ID is positive and unique.
	ID int64
	// Name is never empty, and is short plain text.
	Name string
	// Note is nil for NULL, or any text of up to 30,000 bytes that PostgreSQL can hold.
	Note *string
}

// A Fixture sets up a connector's source, and says what that source cannot express.
type Fixture struct {
	// New makes a fresh source that holds the rows, of which there may be none or a few thousand.
	New func(t *testing.T, rows []Row) Upstream

	// NoNull says that the source has no NULL, and NoEmptyText that it has no empty string.
	// The suite then gives it none.
	NoNull, NoEmptyText bool
	// Blanks says that the source writes NULL and the empty string alike, so both are source.Blank.
	Blanks bool
	// CannotHold lists the characters that the source has no way to store.
	CannotHold string
	// RecordSets is the least number of record sets that a few thousand rows must be divided among.
	RecordSets int
	// ClockOffset is how far the source's clock is ahead, if the data set is a source.Clock.
	ClockOffset time.Duration
	// Background names functions whose goroutines may outlive Close, such as those of a shared pool.
	Background []string
}

// Upstream is one source that a Fixture made.
type Upstream struct {
	// Open returns a new data set for it, as the connector does for each run. The suite closes that.
	Open func(ctx context.Context) (source.DataSet, error)
	// Change inserts the rows, or updates those that have their IDs, as an application would.
	// It may be called while a data set is open. If it is set, the data set must be a source.Incremental.
	Change func(rows []Row)
}

// Run runs each check as a subtest, one after another.
func Run(t *testing.T, fixture Fixture) {
	t.Helper()
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if err := c.try(t, fixture); err != nil {
				t.Error(err)
			}
		})
	}
}

type check struct {
	name string
	run  func(*trial) error
}

var checks = []check{
	{"Discover", (*trial).discover},
	{"Extract", (*trial).extract},
	{"Columns", (*trial).columns},
	{"Raw", (*trial).raw},
	{"Null", (*trial).null},
	{"Text", (*trial).text},
	{"Empty", (*trial).empty},
	{"Cancel", (*trial).cancel},
	{"Close", (*trial).close},
	{"Increments", (*trial).increments},
	{"Clock", (*trial).clock},
}
