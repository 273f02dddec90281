package engine

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/naturalkey"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// matching selects the differences of the stream $1 that pass a filter but for its kind, $6.
// Only a local row can lack part of its handle.
const matching = `
	SELECT d.couple_name AS couple, d.kind, array_replace(d.handle, NULL, '') AS handle, coalesce(d."column", '') AS "column",
		d.local, d.upstream, coalesce(d.reason, '') AS reason, d.digest,
		CASE WHEN d.changed_at IS NOT NULL THEN json_build_object('earlier', d.earlier, 'changed_at', d.changed_at, 'run_id', d.run_id) END AS conflict
	FROM couplet.overrides_with_digests($1, nullif($2, ''), $3, $7) d
	WHERE EXISTS (SELECT FROM couplet.couples WHERE stream = $1 AND $2 IN ('', name))
	  AND ($4 IN ('', d."column") OR couplet.is_within(d."column", $4)
	       AND d.couple_name IN (SELECT name FROM couplet.couples WHERE stream = $1 AND couplet.column_of_part(definition -> 'columns', $4) IS NOT NULL))
	  AND ($5 = '' OR strpos(lower(concat_ws(' ', array_to_string(d.handle, ' '), d."column", d.local, d.upstream, d.earlier, d.reason)), lower($5)) > 0)`

func filterArguments(f types.Filter, stream string, more ...any) []any {
	var scope any
	if len(f.Scope) > 0 {
		scope = store.JSON(f.Scope)
	}
	return append([]any{stream, f.Couple, scope, f.Column, f.Text, f.Kind, f.Conflicts}, more...)
}

// Overrides passes to each the differences that pass a filter.
func (e *Engine) Overrides(ctx context.Context, f types.Filter, each func(types.Difference) error) error {
	return e.compare(ctx, f.Selection, func(tx *session.Tx, stream string) error {
		keys, err := naturalkey.Open(ctx, tx, stream)
		if err != nil {
			return err
		}
		cursor := session.Cursor[types.Difference]{Name: "couplet_differences", Size: 1000, Scan: func(row pgx.CollectableRow) (types.Difference, error) {
			d := types.Difference{Stream: stream}
			err := row.Scan(&d.Couple, &d.Kind, (*[]string)(&d.Handle), &d.Column, &d.Local, &d.Upstream, &d.Reason, &d.Digest, &d.Conflict)
			return d, err
		}}
		return cursor.ForEach(ctx, tx, matching+" AND $6 IN ('', d.kind)", filterArguments(f, stream), func(batch []types.Difference) error {
			err := keys.AddToDifferences(ctx, batch)
			for i := 0; err == nil && i < len(batch); i++ {
				err = each(batch[i])
			}
			return err
		})
	})
}

// Review returns at most limit of the differences that [Engine.Overrides] would give, after the first offset.
func (e *Engine) Review(ctx context.Context, f types.Filter, offset, limit int64) (*types.Review, error) {
	review := &types.Review{Differences: []types.Difference{}, Kinds: map[string]int64{}}
	err := e.compare(ctx, f.Selection, func(tx *session.Tx, stream string) error {
		var page []types.Difference
		var kinds map[string]int64
		err := tx.QueryRow(ctx, `WITH found AS MATERIALIZED (`+matching+`)
			SELECT (SELECT json_agg(page) FROM (SELECT $1::text AS stream, * FROM found WHERE $6 IN ('', kind) OFFSET $8 LIMIT $9) page),
			       (SELECT json_object_agg(kind, count) FROM (SELECT kind, count(*) FROM found GROUP BY kind) kinds)`,
			filterArguments(f, stream, max(0, offset-review.Total), max(0, limit-int64(len(review.Differences))))...).Scan(&page, &kinds)
		if err == nil {
			err = addKeysToDifferences(ctx, tx, stream, page)
		}
		review.Differences = append(review.Differences, page...)
		for kind, n := range kinds {
			if review.Kinds[kind] += n; f.Kind == "" || f.Kind == kind {
				review.Total += n
			}
		}
		return err
	})
	return review, err
}

// compare calls list for each selected stream, regenerating its functions first if a target has changed.
func (e *Engine) compare(ctx context.Context, sel types.Selection, list func(tx *session.Tx, stream string) error) error {
	streams, err := e.selected(sel)
	if err != nil {
		return e.explain(err)
	}
	return e.Read(ctx, func(tx *session.Tx) error {
		for _, s := range streams {
			err := session.Try(ctx, tx, false, func() error { return list(tx, s.Name) })
			if merge.IsStale(err) && s.Unset == nil {
				// The target was migrated. The regenerated functions last until the rollback.
				if err = install.Lock(ctx, tx, s, false); err == nil {
					_, err = e.reinstall(ctx, tx, s, install.Options{Rebuilt: true})
				}
				if err == nil {
					err = list(tx, s.Name)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *Engine) reinstall(ctx context.Context, tx *session.Tx, s *config.Stream, opts install.Options) (*install.Stream, error) {
	installed, err := install.Open(ctx, tx, e.file, s)
	if err != nil {
		return nil, err
	}
	return installed, installed.Couples(ctx, opts)
}
