package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// Rejects passes to each the rows that are set aside for a stream, or for all streams if the name is empty,
// by stream, delivery and line.
func (e *Engine) Rejects(ctx context.Context, stream string, each func(types.Reject) error) error {
	var found int64
	err := e.Read(ctx, func(tx *session.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT stream, rejected_at, source, line, coalesce("column", ''), reason, raw
			FROM couplet.rejects WHERE $1 IN ('', stream) ORDER BY stream, rejected_at, source, line`, stream)
		var r types.Reject
		tag, err := pgx.ForEachRow(rows, []any{&r.Stream, &r.Rejected, &r.Source, &r.Line, &r.Column, &r.Reason, &r.Raw}, func() error {
			maskReject(e.file, &r)
			return each(r)
		})
		found = tag.RowsAffected()
		return err
	})
	if err == nil && found == 0 && stream != "" {
		_, err = e.Stream(stream)
	}
	return err
}

// locateRefusedRows gives the rows that a target refused, and the merge set aside, their lines in this run's delivery.
func (r *run) locateRefusedRows(ctx context.Context) error {
	if !slices.ContainsFunc(r.report.Couples, func(c types.CoupleReport) bool { return c.Waiting > 0 }) {
		return nil
	}
	for _, t := range r.delivered() {
		if t.config.MaxRejects == 0 {
			continue
		}
		var ids []int64
		var rows []string
		err := r.tx.QueryRow(ctx, `SELECT array_agg(r.id), array_agg(source_row) FROM couplet.refused_rows r JOIN couplet.couple_state c ON c.id = couple_id
			WHERE c.table_id = $1 AND source_row IS NOT NULL AND line IS NULL`, t.installed.State.ID).Scan(&ids, &rows)
		if err != nil {
			return err
		} else if len(ids) == 0 {
			continue
		}
		lines, _ := t.delivery.loaded.Lines(ctx, r.tx, rows) // Without its line a row still has its handle.
		_, err = r.tx.Exec(ctx, `UPDATE couplet.refused_rows r SET source = $3, line = located.line
			FROM unnest($1::bigint[], $2::bigint[]) located (id, line) WHERE r.id = located.id AND located.line > 0`, ids, lines, t.delivery.layout.Name)
		if err != nil {
			return err
		}
	}
	return nil
}

// readRefusedRows keeps the rows that the merge set aside for the report, if the caller wants them.
func (r *run) readRefusedRows(ctx context.Context) error {
	for _, t := range r.tables {
		if !r.opts.ListRejects || t.config.MaxRejects == 0 {
			continue
		}
		rows, _ := r.tx.Query(ctx, `SELECT $2::text, coalesce(source, ''), coalesce(line, 0), coalesce("column", ''), reason, handle
			FROM couplet.refused_rows r JOIN couplet.couple_state c ON c.id = couple_id
			WHERE c.table_id = $1 AND counted AND rejected_at = now() ORDER BY r.id`, t.installed.State.ID, string(failure.RefusedRow))
		refused, err := pgx.CollectRows(rows, pgx.RowToStructByPos[failure.BadRow])
		if err != nil {
			return err
		}
		if t.refused = refused; t.delivery == nil {
			continue
		}
		lines := make([]int64, len(refused))
		for i, row := range refused {
			lines[i] = row.Line
		}
		records := t.delivery.loaded.Records(ctx, lines)
		for i, row := range refused {
			refused[i].Raw = cmp.Or(records[row.Line], row.Raw)
		}
	}
	return nil
}

// reportBadRows adds to the report the bad rows of a refresh and a merge, which ended in err.
func (r *run) reportBadRows(err error) {
	var rows []failure.BadRow
	if data, ok := errors.AsType[*failure.DataError](err); ok {
		rows, r.report.BadRows = data.Rows, data.Total
	}
	if !r.opts.ListRejects {
		return
	}
	if rows == nil {
		rows = r.takeRowsSetAside()
	}
	for _, row := range rows {
		r.report.Rejects = append(r.report.Rejects, types.Reject{
			Stream: r.config.Name, Rejected: r.report.Started, Source: cmp.Or(row.Source, r.config.Name), Line: row.Line, Column: row.Column, Reason: row.Reason, Raw: row.Raw,
		})
	}
}

func (r *run) takeRowsSetAside() (rows []failure.BadRow) {
	for _, t := range r.tables {
		if t.delivery != nil && t.delivery.loaded != nil {
			for _, row := range t.delivery.loaded.SetAside() {
				rows = append(rows, row.BadRow)
			}
		}
		rows, t.refused = append(rows, t.refused...), nil
	}
	slices.SortStableFunc(rows, func(a, b failure.BadRow) int { return cmp.Compare(a.Line, b.Line) })
	return rows
}
