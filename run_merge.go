package couplet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// sampleSize is how many of its changes each step of a merge lists for the history.
const sampleSize = 10

// merge runs the couples, through the same function as a caller from SQL.
func (r *run) merge(ctx context.Context) error {
	r.progress(Progress{Phase: "coupling"})
	approved, err := r.approved(ctx)
	if err != nil {
		return err
	}
	options := maps.Clone(r.merging)
	if approved != nil {
		options["approved"] = approved
	}
	// A flow of small files takes a sample as often as it audits.
	if r.report.Command == "release" {
		options["sample"], r.sampled = maxPicks, true
	} else if !r.sampled && options["audited"] == nil {
		options["sample"], r.sampled = sampleSize, true
	}
	err = session.Try(ctx, r.tx, false, func() error {
		return r.tx.QueryRow(ctx, "SELECT couplet.merge(id, $2) FROM couplet.stream_state WHERE name = $1",
			r.config.Name, store.JSON(options)).Scan(&r.report.Couples)
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "CP002" {
		return r.stopped(ctx, pgErr, approved)
	} else if ok && raisedByCouplet(pgErr) && r.delivery != nil {
		if place := r.delivery.place(ctx, r.tx, pgErr.Detail); place != "" {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
	return err
}

// place says where the delivery has the rows that an error of the merge is about.
func (d *delivery) place(ctx context.Context, tx pgx.Tx, detail string) string {
	var about struct {
		Rows   []string
		Column string
	}
	if json.Unmarshal([]byte(detail), &about) != nil || len(about.Rows) == 0 {
		return ""
	}
	lines, _ := d.loaded.Lines(ctx, tx, about.Rows) // Without them the error still names the handle.
	slices.Sort(lines)
	lines = slices.DeleteFunc(slices.Compact(lines), func(line int64) bool { return line == 0 })
	if len(lines) == 0 {
		return ""
	}
	places := make([]string, len(lines))
	for i, line := range lines {
		places[i] = fmt.Sprint("line ", line)
	}
	place := d.layout.Name + " " + strings.Join(places, " and ")
	header := make([]string, len(d.layout.Columns))
	for i, column := range d.layout.Columns {
		header[i] = column.Name
	}
	if column, found := names.Match(about.Column, header); found && about.Column != "" {
		place += fmt.Sprintf(", column %q", column)
	}
	return place
}

// listChanges reads what a plan's merge has noted.
func (r *run) listChanges(ctx context.Context, each func(Change) error) error {
	if r.report.Couples == nil {
		return nil
	}
	rows, _ := r.tx.Query(ctx, `SELECT coalesce(c.name, ''), x.action, x.handle, coalesce(x.reason, ''), x.cells
		FROM pg_temp.couplet_changes x LEFT JOIN couplet.couple_state c ON c.id = x.couple_id
		WHERE coalesce(c.stream_id = (SELECT id FROM couplet.stream_state WHERE name = $1), true) ORDER BY c.position, x.ctid`, r.config.Name)
	var change Change
	var handle []string
	var cells []*string
	_, err := pgx.ForEachRow(rows, []any{&change.Couple, &change.Action, &handle, &change.Reason, &cells}, func() error {
		if change.Action == "guard" {
			r.report.Guards = append(r.report.Guards, change.Reason)
			return nil
		}
		change.Stream, change.Handle, change.Cells = r.config.Name, handle, nil
		for cell := range slices.Chunk(cells, 3) {
			change.Cells = append(change.Cells, CellChange{Column: *cell[0], Before: cell[1], After: cell[2]})
		}
		if each == nil {
			return nil
		}
		return each(change)
	})
	return err
}
