package load

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source"
)

// unit is what the source's records are numbered by.
func (l *Loader) unit() string {
	if l.table.Config.Source.Kind == config.FromFile || l.rawIsText() {
		return "line"
	}
	return "row"
}

// keyOf formats a record's key for a message, where there is no line to look at.
func (l *Loader) keyOf(cells []source.Cell) string {
	var parts []string
	for _, c := range l.key {
		if c.constant == nil && cells != nil && l.unit() == "row" {
			parts = append(parts, string(cells[c.cell].Text))
		}
	}
	return clip(strings.Join(parts, ", "), maxShown)
}

// Lines returns this delivery's line for each of some rows of the stream table, or 0 for one that
// it does not have. A row is given by its number or, in a user-made table, by its ctid.
// It is for messages, and must be called before the next load.
func (r *Result) Lines(ctx context.Context, tx pgx.Tx, refs []string) ([]int64, error) {
	l := r.pass
	if !l.table.Managed {
		return l.stagedLines(ctx, tx.Conn(), refs)
	}
	lines := make([]int64, len(refs))
	for i, ref := range refs {
		row, err := strconv.ParseInt(ref, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("finding the line of a row: %w", err)
		}
		if lines[i] = l.line(row); lines[i] == 0 && l.fingerprints != nil {
			for _, s := range l.fingerprints.slices {
				lines[i] = max(lines[i], s.Line(row))
			}
		}
	}
	return lines, nil
}

// stagedLines matches rows with staged ones by key, or else by content; equal rows take their lines in turn.
// A ctid that several partitions have names no row.
func (p *pass) stagedLines(ctx context.Context, conn *pgx.Conn, refs []string) ([]int64, error) {
	identity := p.contentHash()
	if keys := p.keys(); keys != nil {
		identity = fmt.Sprintf("CASE WHEN num_nulls(%[1]s) = 0 THEN textsend(ROW(%[1]s)::text) ELSE %s END", sqltext.Idents(keys[0]), identity)
	}
	byAddress := map[string]int64{}
	var sql script
	sql.add(fmt.Sprintf(`
		WITH asked AS (
			SELECT ctid AS address, %[1]s AS identity, row_number() OVER (PARTITION BY %[1]s ORDER BY ctid) AS copy,
				count(*) OVER (PARTITION BY ctid) AS namesakes
			FROM %[2]s WHERE ctid = ANY ($1::tid[]))
		SELECT address::text, number FROM asked JOIN (
			SELECT %[4]s AS number, %[1]s AS identity, row_number() OVER (PARTITION BY %[1]s ORDER BY %[4]s) AS copy
			FROM %[3]s WHERE %[1]s IN (SELECT identity FROM asked)) staged USING (identity, copy)
		WHERE namesakes = 1`, identity, p.table.Name.SQL(), p.copyTable, RowColumn), refs).onRow = func(row [][]byte) {
		byAddress[string(row[0])] = p.line(bigint(row[1]))
	}
	if err := sql.run(ctx, conn); err != nil {
		return nil, err
	}
	return each(refs, func(ref string) int64 { return byAddress[ref] }), nil
}
