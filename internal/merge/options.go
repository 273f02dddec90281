package merge

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/couplet-db/couplet/types"
)

// Options are the SQL type couplet.merge_options.
type Options struct {
	// Couples names the only ones to run. It is nil for all.
	Couples []string `json:"couples"`
	// Tables lists those that the transaction has refreshed, or that have a setting here.
	Tables []Table `json:"tables"`

	// These are the [types.RunOptions] of the same names.
	Full         bool `json:"full"`
	AllowDeletes bool `json:"allow_deletes"`
	Force        bool `json:"force"`
	Rehandle     bool `json:"rehandle"`
	// Approved are the guards to let pass.
	Approved []Guard `json:"approved"`

	// FromSQL is set only by couplet.couple.
	FromSQL bool `json:"from_sql"`
	// DryRun says that the transaction will be rolled back.
	DryRun bool `json:"dry_run"`
	// Preview lists every change for [ForEachListed], and lists a guard instead of stopping at it.
	Preview bool `json:"preview"`
	// SampleSize is otherwise how many changes of each kind to list for the history.
	SampleSize int `json:"sample_size"`
	// SkipLocalDeletes searches for rows deleted locally only if the plan meets one.
	SkipLocalDeletes bool `json:"skip_local_deletes"`

	Release
	// Undo is the run to go back to, in place of merging, or 0.
	Undo int64 `json:"undo,omitempty"`
	// Deliveries lists what the transaction has just loaded.
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// Delivery is a file or an extraction, by which a run knows one that was undone.
type Delivery struct {
	Digest string `json:"digest"`
	Name   string `json:"name"`
	// Increment is set for a file that no later one makes up for.
	Increment bool `json:"increment"`
}

// Table is what the transaction did to one of the stream's tables before the merge.
type Table struct {
	ID        int32 `json:"id"`
	Refreshed bool  `json:"refreshed"`
	Added     bool  `json:"added"`
	Removed   bool  `json:"removed"`
	// MayBeEmpty is set for a table that is fed by increments.
	MayBeEmpty bool `json:"may_be_empty"`
	// Retain is how long the table keeps a row, or 0 for ever.
	Retain Interval `json:"retain,omitzero"`
	// FileStarts has the first row number of each file, if several were loaded together.
	FileStarts []int64 `json:"file_starts"`
}

// Release selects rows whose base is written back to the target, in place of merging.
type Release struct {
	IsRelease bool `json:"release"`
	// Handles and Picks come from [BeginRelease], and are nil for all rows.
	Handles []types.Handle  `json:"handles"`
	Picks   json.RawMessage `json:"picks,omitempty"`
	// MustExist refuses a pick whose row the couple does not know.
	MustExist bool `json:"handle_must_exist"`
	// Column is empty for all columns.
	Column string `json:"release_column,omitempty"`
	// Exclusions inserts the selected rows that were deleted locally.
	Exclusions bool              `json:"exclusions"`
	Scope      map[string]string `json:"scope,omitempty"`
}

// Interval is a duration whose JSON form PostgreSQL reads as an interval.
type Interval time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (i Interval) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%f seconds", time.Duration(i).Seconds()), nil
}
