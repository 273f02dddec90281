package engine

import (
	"context"
	"math"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// Undo takes a stream back to just before one of its runs, and keeps the local edits that were made since.
func (e *Engine) Undo(ctx context.Context, opts types.UndoOptions) (*types.Report, error) {
	stream, err := e.streamOfRun(ctx, opts.Run)
	if err != nil {
		return nil, err
	}
	req, err := e.NewRequest(CommandUndo, stream, types.RunOptions{RequestedBy: opts.RequestedBy})
	if err != nil {
		return nil, err
	}
	r := e.newRun(req)
	r.merging.Undo, r.merging.DryRun = opts.Run, opts.DryRun
	if opts.DryRun && opts.OnChange != nil {
		r.merging.SampleSize, r.sampled = math.MaxInt, true
	}
	return r.execute(ctx, !opts.DryRun, func(ctx context.Context) (err error) {
		if _, err = r.tx.Exec(ctx, "SELECT couplet.enlarge_buffers('512MB')"); err != nil {
			return err
		}
		if err = r.followTargets(ctx, install.Options{}); err != nil {
			return err
		}
		if err = r.warnOfOwnTables(ctx); err != nil {
			return err
		}
		if err = r.merge(ctx); err != nil {
			return err
		}
		if r.report.Undo, err = merge.EndUndo(ctx, r.tx, stream, opts.Run, maxListed); err != nil {
			return err
		}
		if opts.DryRun {
			_, err = merge.ForEachListed(ctx, r.tx, stream, opts.OnChange)
			return err
		}
		return merge.TrimListed(ctx, r.tx, maxListed)
	})
}

// streamOfRun finds the stream of a run that committed. The journal may have it for longer than the history does.
func (e *Engine) streamOfRun(ctx context.Context, id int64) (string, error) {
	var stream, status *string
	err := e.Read(ctx, func(tx *session.Tx) error {
		return tx.QueryRow(ctx, `SELECT coalesce(
			(SELECT s.name FROM couplet.journal_merges m JOIN couplet.stream_state s ON s.id = m.stream_id WHERE run_id = $1 LIMIT 1),
			(SELECT stream FROM couplet.runs WHERE id = $1)), (SELECT status FROM couplet.runs WHERE id = $1)`, id).Scan(&stream, &status)
	})
	switch {
	case err != nil:
		return "", err
	case stream == nil:
		return "", e.explain(config.Errorf(0, "there is no run %d; couplet runs lists them", id))
	case status != nil && *status != types.Done:
		return "", e.explain(config.Errorf(0, "run %d did not commit, so it changed nothing; couplet runs lists the others", id))
	}
	return *stream, nil
}

// warnOfOwnTables gives a notice for each stream table that the runs loaded and that no undo takes back.
func (r *run) warnOfOwnTables(ctx context.Context) error {
	if r.config.Source.None {
		return nil
	}
	return r.tx.QueryRow(ctx, `SELECT ARRAY(
		SELECT couplet.relation_of(t) || ' is not a table that Couplet made, so it keeps what the undone runs loaded; '
			'a snapshot replaces that, but an increment leaves it to be merged again'
		FROM couplet.table_state t JOIN couplet.stream_state s ON s.id = t.stream_id WHERE s.name = $1 AND NOT managed AND couplet.relation_of(t) IS NOT NULL)`,
		r.config.Name).Scan(&r.report.Notices)
}
