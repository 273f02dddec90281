package couplet

import (
	"context"

	"github.com/couplet-db/couplet/types"
)

// ChangeQuery picks the changes of one run. See [types.ChangeQuery].
type ChangeQuery = types.ChangeQuery

// HistoryQuery picks the changes of one row. See [types.HistoryQuery].
type HistoryQuery = types.HistoryQuery

// JournalEntry is one thing that a run did to one row. See [types.JournalEntry].
type JournalEntry = types.JournalEntry

// RowHistory says which row [Client.History] found. See [types.RowHistory].
type RowHistory = types.RowHistory

// NaturalKey is the key of the row that a lookup's id refers to. See [types.NaturalKey].
type NaturalKey = types.NaturalKey

// HandleKeys has the natural keys of a [Handle]. See [types.HandleKeys].
type HandleKeys = types.HandleKeys

// Changes calls each for all that a run changed, in the order of its writes, and stops at each's first error.
// It holds only a few entries in memory at a time. A run that the journal no longer has is an error.
func (c *Client) Changes(ctx context.Context, q ChangeQuery, each func(JournalEntry) error) error {
	return c.engine.Changes(ctx, q, each)
}

// History calls each for the changes that the journal has of one row, oldest first, and stops at each's first error.
// It returns the row even then. A stream without a journal is an error.
func (c *Client) History(ctx context.Context, q HistoryQuery, each func(JournalEntry) error) (*RowHistory, error) {
	return c.engine.History(ctx, q, each)
}
