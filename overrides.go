package couplet

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// Overrides passes to each every way in which the selected targets depart from what upstream
// said at the couple's last run, by couple and then in the order of the handle. It blocks no run.
func (c *Client) Overrides(ctx context.Context, sel Selection, each func(Difference) error) error {
	return c.Search(ctx, Filter{Selection: sel}, each)
}

// Filter narrows the differences of a selection. What is empty lets all pass.
type Filter struct {
	Selection
	// Kind and Column must equal those of the [Difference].
	Kind, Column string
	// Text must occur, in any letter case, in its handle, column, values or reason.
	Text string
}

// matching selects the differences of the stream $1 that pass a filter but for its kind, $6.
// Only a local row can lack part of its handle.
const matching = `
	SELECT d.couple_name AS couple, d.kind, array_replace(d.handle, NULL, '') AS handle, coalesce(d."column", '') AS "column",
		d.local, d.upstream, coalesce(d.reason, '') AS reason
	FROM couplet.overrides($1, nullif($2, ''), $3) d
	WHERE EXISTS (SELECT FROM couplet.couples WHERE stream = $1 AND $2 IN ('', name)) AND $4 IN ('', d."column")
	  AND ($5 = '' OR strpos(lower(concat_ws(' ', array_to_string(d.handle, ' '), d."column", d.local, d.upstream, d.reason)), lower($5)) > 0)`

func (f Filter) arguments(stream string, more ...any) []any {
	var scope any
	if len(f.Scope) > 0 {
		scope = store.JSON(f.Scope)
	}
	return append([]any{stream, f.Couple, scope, f.Column, f.Text, f.Kind}, more...)
}

// Search is [Client.Overrides] for the differences that pass a filter.
func (c *Client) Search(ctx context.Context, f Filter, each func(Difference) error) error {
	return c.compare(ctx, f.Selection, func(tx *session.Tx, stream string) error {
		rows, _ := tx.Query(ctx, matching+" AND $6 IN ('', d.kind)", f.arguments(stream)...)
		d := Difference{Stream: stream}
		_, err := pgx.ForEachRow(rows, []any{&d.Couple, &d.Kind, (*[]string)(&d.Handle), &d.Column, &d.Local, &d.Upstream, &d.Reason}, func() error { return each(d) })
		return err
	})
}

// Review is a page of the differences that pass a filter.
type Review struct {
	Differences []Difference `json:"differences"`
	// Total counts those of all pages. Kinds counts what the filter would let pass with each kind.
	Total int64            `json:"total"`
	Kinds map[string]int64 `json:"kinds"`
}

// Review returns at most limit of the differences that [Client.Search] would give, after the first offset.
func (c *Client) Review(ctx context.Context, f Filter, offset, limit int64) (*Review, error) {
	review := &Review{Differences: []Difference{}, Kinds: map[string]int64{}}
	err := c.compare(ctx, f.Selection, func(tx *session.Tx, stream string) error {
		var page []Difference
		var kinds map[string]int64
		err := tx.QueryRow(ctx, `WITH found AS MATERIALIZED (`+matching+`)
			SELECT (SELECT json_agg(page) FROM (SELECT $1::text AS stream, * FROM found WHERE $6 IN ('', kind) OFFSET $7 LIMIT $8) page),
			       (SELECT json_object_agg(kind, count) FROM (SELECT kind, count(*) FROM found GROUP BY kind) kinds)`,
			f.arguments(stream, max(0, offset-review.Total), max(0, limit-int64(len(review.Differences))))...).Scan(&page, &kinds)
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

// compare calls list for each selected stream, with functions that fit its targets.
func (c *Client) compare(ctx context.Context, sel Selection, list func(tx *session.Tx, stream string) error) error {
	streams, err := c.selected(sel)
	if err != nil {
		return c.explain(err)
	}
	return c.read(ctx, func(tx *session.Tx) error {
		for _, s := range streams {
			err := session.Try(ctx, tx, false, func() error { return list(tx, s.Name) })
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "CP003" && s.Unset == nil {
				// The target was migrated. Functions that fit it serve until the rollback.
				if err = install.Lock(ctx, tx, s, false); err == nil {
					_, err = c.redeploy(ctx, tx, s, install.Options{Rebuilt: true})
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

func (c *Client) redeploy(ctx context.Context, tx *session.Tx, s *config.Stream, opts install.Options) (*install.Stream, error) {
	deployed, err := install.Open(ctx, tx, c.file, s)
	if err != nil {
		return nil, err
	}
	return deployed, deployed.Couples(ctx, opts)
}

// selected returns the streams that a selection picks.
func (c *Client) selected(sel Selection) ([]*config.Stream, error) {
	streams := c.file.Streams
	if sel.Stream != "" {
		var couples []string
		if sel.Couple != "" {
			couples = append(couples, sel.Couple)
		}
		s, err := c.stream(sel.Stream, couples...)
		if err != nil {
			return nil, err
		}
		streams = []*config.Stream{s}
	}
	for name := range sel.Scope {
		streams = slices.DeleteFunc(slices.Clone(streams), func(s *config.Stream) bool {
			return !slices.ContainsFunc(s.Scope, func(column config.ScopeColumn) bool { return names.Snake(column.Name) == names.Snake(name) })
		})
		if len(streams) == 0 {
			return nil, config.Errorf(0, "--scope names %q, which is not in the scope of the stream", name)
		}
	}
	return streams, nil
}
