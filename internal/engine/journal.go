package engine

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/journal"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// Changes passes to each all that a run changed.
func (e *Engine) Changes(ctx context.Context, q types.ChangeQuery, each func(types.JournalEntry) error) error {
	stream, err := e.streamOfRun(ctx, q.Run)
	if err != nil {
		return err
	}
	if _, err = e.selected(types.Selection{Stream: stream, Couple: q.Couple}); err != nil {
		return e.explain(err)
	}
	return e.Read(ctx, func(tx *session.Tx) error { return journal.Changes(ctx, tx, stream, q, e.maskSource(each)) })
}

// History passes to each the changes of one row.
func (e *Engine) History(ctx context.Context, q types.HistoryQuery, each func(types.JournalEntry) error) (row *types.RowHistory, err error) {
	if q.Stream == "" || q.Couple == "" {
		return nil, config.Errorf(0, "name the couple, as STREAM.COUPLE")
	}
	if _, err = e.Stream(q.Stream, q.Couple); err != nil {
		return nil, e.explain(err)
	}
	err = e.Read(ctx, func(tx *session.Tx) (err error) {
		row, err = journal.History(ctx, tx, q, e.maskSource(each))
		return err
	})
	if err == nil && row == nil {
		err = journal.ErrNeverRan
	}
	return row, err
}

// maskSource hides the secrets in the names of files, which the journal has as they were.
func (e *Engine) maskSource(each func(types.JournalEntry) error) func(types.JournalEntry) error {
	var source, masked string
	return func(entry types.JournalEntry) error {
		if entry.Source != source {
			source, masked = entry.Source, e.file.Mask(entry.Source)
		}
		entry.Source = masked
		return each(entry)
	}
}
