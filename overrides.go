package couplet

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/deploy"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/session"
	"github.com/couplet-db/couplet/internal/state"
)

// Overrides passes to each every way in which the selected targets depart from what upstream
// said at the couple's last run, by couple and then in the order of the handle. It blocks no run.
func (c *Client) Overrides(ctx context.Context, sel Selection, each func(Difference) error) error {
	streams, err := c.selected(sel)
	if err != nil {
		return c.explain(err)
	}
	return c.read(ctx, func(tx *session.Tx) error {
		for _, s := range streams {
			list := func() error { return listDifferences(ctx, tx, s, sel, each) }
			err := session.Try(ctx, tx, false, list)
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "CP003" && s.Unset == nil {
				// The target was migrated. Functions that fit it serve until the rollback.
				if err = deploy.Lock(ctx, tx, s); err == nil {
					_, err = c.redeploy(ctx, tx, s)
				}
				if err == nil {
					err = list()
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Client) redeploy(ctx context.Context, tx *session.Tx, s *config.Stream) (*deploy.Stream, error) {
	deployed, err := deploy.Open(ctx, tx, c.file, s)
	if err != nil {
		return nil, err
	}
	return deployed, deployed.Couples(ctx, deploy.Options{})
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

func listDifferences(ctx context.Context, tx *session.Tx, s *config.Stream, sel Selection, each func(Difference) error) error {
	var scope any
	if len(sel.Scope) > 0 {
		scope = state.JSON(sel.Scope)
	}
	rows, _ := tx.Query(ctx, `SELECT d.couple_name, d.kind, d.handle, coalesce(d."column", ''), d.local, d.upstream, coalesce(d.reason, '')
		FROM couplet.overrides($1, nullif($2, ''), $3) d
		WHERE EXISTS (SELECT FROM couplet.couples WHERE stream = $1 AND $2 IN ('', name))`, s.Name, sel.Couple, scope)
	d := Difference{Stream: s.Name}
	var handle []*string
	_, err := pgx.ForEachRow(rows, []any{&d.Couple, &d.Kind, &handle, &d.Column, &d.Local, &d.Upstream, &d.Reason}, func() error {
		d.Handle = make(Handle, len(handle))
		for i, value := range handle {
			if value != nil { // Only a local row can lack part of its handle.
				d.Handle[i] = *value
			}
		}
		return each(d)
	})
	return err
}

// Release hands cells, and with Exclusions rows, back to upstream, at once. It applies what upstream
// said at the couple's last run. A held row that is released whole is deleted, unless something refers to it.
func (c *Client) Release(ctx context.Context, opts ReleaseOptions) (*Report, error) {
	if opts.Stream == "" || opts.Couple == "" {
		return nil, config.Errorf(0, "name the couple to release, as STREAM.COUPLE")
	}
	if _, err := c.selected(opts.Selection); err != nil {
		return nil, c.explain(err)
	}
	r, err := c.newRun("release", opts.Stream, RunOptions{Couples: []string{opts.Couple}})
	if err != nil {
		return nil, err
	}
	handle := r.config.Couple(opts.Couple).Handle
	release := map[string]any{}
	switch {
	case opts.All == (len(opts.Handle) > 0):
		return nil, config.Errorf(0, "give either --handle or --all")
	case opts.Exclusions && opts.Column != "":
		return nil, config.Errorf(0, "--exclusions brings back whole rows, so it does not go with --column")
	case opts.All:
	case len(opts.Handle) != len(handle):
		return nil, config.Errorf(0, "the handle is [%s], so give --handle %d times, in that order", strings.Join(handle, ", "), len(handle))
	default:
		release["handle"] = opts.Handle
	}
	if opts.Exclusions {
		release["exclusions"] = true
	}
	if opts.Column != "" {
		release["column"] = opts.Column
	}
	if r.merging["release"] = release; len(opts.Scope) > 0 {
		r.merging["scope"] = opts.Scope
	}
	if opts.DryRun {
		r.merging["dry_run"] = true
	}
	return r.execute(ctx, !opts.DryRun, func(ctx context.Context) error {
		if err := r.checkRelease(ctx, opts); err != nil {
			return err
		}
		return r.merge(ctx)
	})
}

func (r *run) checkRelease(ctx context.Context, opts ReleaseOptions) error {
	var columns []string
	var stale bool
	err := r.tx.QueryRow(ctx, `SELECT c.runtime -> 'synced', c.shape <> couplet.shape(c.target, c.runtime -> 'written')
		FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id WHERE s.name = $1 AND c.name = $2`,
		opts.Stream, opts.Couple).Scan(&columns, &stale)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return errors.New("the couple has never run, so there is nothing to release")
	case err != nil:
		return err
	case opts.Column != "" && !slices.Contains(columns, opts.Column):
		return config.Errorf(0, "the couple syncs no column %q%s", opts.Column, names.DidYouMean(opts.Column, columns))
	case stale && r.config.Unset != nil:
		return r.config.Unset
	case stale:
		r.deployed, err = r.redeploy(ctx, r.tx, r.config)
	}
	return err
}
