package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/strategy"
)

// deleteByScan is in thousandths of the rows that a scan would read. Up to it, the index finds the vanished rows one by one.
var deleteByScan = strategy.Threshold{Name: "delete_by_scan", Size: 62}

// A selection is a condition on the stream table.
type selection struct {
	where string
	args  []any
	// expected is the number of rows that the fingerprints promise, or -1.
	expected int64
	// probes is set where the statistics may be from a time when one slice was the whole table.
	probes bool
	// share is the thousandths of the rows read that are selected, where that is known.
	share int64
}

// takeVanished counts the old rows that a snapshot no longer has. Take adds to sql a statement that
// changes one row for each that a selection has. If there is any selection, sql is flushed.
func (p *pass) takeVanished(ctx context.Context, sql *script, take func(*selection) *statement) (total int64, err error) {
	selections := p.selectVanished(ctx)
	if len(selections) == 0 {
		return 0, nil
	}
	taken := make([]*statement, len(selections))
	for i, s := range selections {
		sql.withIndexScans(s.probes, func() { taken[i] = take(s) })
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return 0, err
	}
	for i, s := range selections {
		if total += taken[i].rows; s.expected >= 0 && taken[i].rows != s.expected {
			return 0, errStale
		}
	}
	return total, nil
}

// selectVanished selects the vanished rows of the slices that are known, and the old rows of the others.
func (p *pass) selectVanished(ctx context.Context) (selections []*selection) {
	var vanished, unknown []int64
	var stored int64
	for _, s := range p.fingerprints.slices {
		if vanished, stored = s.AppendVanished(vanished), stored+int64(s.Stored()); !s.known {
			unknown = append(unknown, s.id)
		}
	}
	if len(vanished) > 0 {
		slices.Sort(vanished)
		selections = append(selections, p.selectByNumber(ctx, vanished, stored))
	}
	switch {
	case unknown == nil || p.lastOldRow == 0:
	case len(p.scope) == 0:
		selections = append(selections, &selection{where: RowColumn + " <= $1", args: []any{p.lastOldRow}, expected: -1, share: 1000})
	default:
		// Adding 0 keeps the planner off the index of row numbers, which would lead it through every slice.
		where := fmt.Sprintf(`ctid = ANY (ARRAY(
			SELECT found.address FROM %s slice, LATERAL (SELECT stored.ctid AS address FROM %s stored WHERE %s AND stored.%s + 0 <= $1 OFFSET 0) found
			WHERE slice._couplet_slice = ANY ($2)))`,
			p.table.sliceTable(), p.table.Name.SQL(), equalToStored(namesOf(p.scope), "slice"), RowColumn)
		selections = append(selections, &selection{where: where, args: []any{p.lastOldRow, unknown}, expected: -1, probes: true})
	}
	return selections
}

// selectByNumber selects rows by a list of their numbers or, once they are a good part of what a scan would read,
// by their range. Where that has gaps, a bit for each number says which are meant.
func (p *pass) selectByNumber(ctx context.Context, rows []int64, stored int64) *selection {
	first, last, count := rows[0], rows[len(rows)-1], int64(len(rows))
	span := last - first + 1
	scanned := span
	if len(p.scope) == 0 {
		scanned = min(span, stored)
	}
	s := &selection{expected: count}
	switch share := 1000 * count / scanned; {
	case !deleteByScan.Exceeded(ctx, min(share, 4000*count/span)): // Four numbers of the bitmap cost as much as a row.
		// The subquery hides the list, over which the planner would take longer than the deletion.
		s.where, s.args = RowColumn+" = ANY ((SELECT $1)::bigint[])", []any{rows}
	case span == count:
		s.where, s.args, s.share = RowColumn+" BETWEEN $1 AND $2", []any{first, last}, share
	default:
		bitmap := make([]byte, (span+7)/8)
		for _, row := range rows {
			bitmap[(row-first)/8] |= 1 << ((row - first) % 8)
		}
		s.where = fmt.Sprintf("%[1]s BETWEEN $1 AND $2 AND CASE WHEN %[1]s BETWEEN $1 AND $2 THEN get_bit($3, %[1]s - $1) = 1 END", RowColumn)
		s.args, s.share = []any{first, last, bitmap}, share
	}
	return s
}
