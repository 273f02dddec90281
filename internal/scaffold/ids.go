package scaffold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source"
)

// isSurrogate reports whether the database numbers the column itself.
func (d *drafter) isSurrogate(c *catalog.Column) bool {
	return c.Sequence != "" || c.Default != "" && !c.ConstantDefault && d.Table.UniqueOn([]string{c.Name})
}

// ownsID reports whether the table is left to number a column that the source has too, unless that is in the handle.
func (d *drafter) ownsID(m *mapping) bool { return !d.sameIDs && d.isSurrogate(m.to) }

// isCopy reports whether the source has every column of the table.
func (d *drafter) isCopy() bool {
	return !slices.ContainsFunc(d.Table.Columns, func(to catalog.Column) bool {
		return !to.Generated && !slices.ContainsFunc(d.columns, func(c *column) bool { return c.match != nil && c.match.Name == to.Name })
	})
}

// compareIDs decides whether the table is meant to have the source's values in the columns that it would number itself.
func (d *drafter) compareIDs(ctx context.Context) error {
	ids := slices.DeleteFunc(slices.Clone(d.mappings), func(m *mapping) bool { return !d.isSurrogate(m.to) })
	if len(ids) == 0 || slices.ContainsFunc(ids, func(m *mapping) bool { return hasNulls(m) || m.from.unreadable() }) {
		return nil
	}
	err := session.Try(ctx, d.tx, false, func() (err error) {
		d.sameIDs, err = d.idsAgree(ctx, ids)
		return err
	})
	// The role may not read the table, or a value needs its column's settings. Neither shows that the ids agree.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && (pgErr.Code == "42501" || strings.HasPrefix(pgErr.Code, "22")) {
		return nil
	}
	return err
}

func (d *drafter) idsAgree(ctx context.Context, ids []*mapping) (bool, error) {
	var empty, referredTo bool
	err := d.tx.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM "+d.Table.SQL()+`),
		EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = $1::oid AND confkey::int[] && $2::int[])`,
		d.Table.OID, each(ids, func(m *mapping) int { return m.to.Number })).Scan(&empty, &referredTo)
	if err != nil || empty {
		// Other tables from the same source would refer to the wrong rows by new ids.
		return empty && (referredTo || d.isCopy()), err
	}
	natural := slices.DeleteFunc(d.constraints(), func(key []*mapping) bool { return slices.ContainsFunc(key, d.ownsID) })
	for _, key := range natural {
		if !slices.ContainsFunc(key, func(m *mapping) bool { return m.lookup != nil }) {
			return d.idsAgreeBy(ctx, ids, key)
		}
	}
	return len(natural) == 0 && d.isCopy(), nil
}

// idsAgreeBy reports whether most of the sampled rows that the table has, by ids or by key, are there by both.
func (d *drafter) idsAgreeBy(ctx context.Context, ids, key []*mapping) (agree bool, err error) {
	var arrays, aliases, equal []string
	var args []any
	for i, m := range slices.Concat(ids, key) {
		args = append(args, each(d.sample.rows, func(row []*string) *string { return row[m.from.index] }))
		arrays, aliases = append(arrays, fmt.Sprintf("$%d::text[]", i+1)), append(aliases, fmt.Sprintf("c%d", i))
		equal = append(equal, fmt.Sprintf("target.%s = upstream.c%d::%s", sqltext.Ident(m.to.Name), i, m.to.Type.Plain))
	}
	found := func(conditions []string) string {
		return "EXISTS (SELECT FROM " + d.Table.SQL() + " target WHERE " + strings.Join(conditions, " AND ") + ")"
	}
	err = d.tx.QueryRow(ctx, fmt.Sprintf("SELECT 2 * count(*) FILTER (WHERE %s) > count(*) FROM unnest(%s) upstream (%s) WHERE %s OR %s",
		found(equal), strings.Join(arrays, ", "), strings.Join(aliases, ", "), found(equal[:len(ids)]), found(equal[len(ids):])), args...).Scan(&agree)
	return agree, err
}

// reviewIDs drops the ids that are left to the table, and points out what follows from either choice.
func (d *drafter) reviewIDs() {
	d.mappings = slices.DeleteFunc(d.mappings, func(m *mapping) bool {
		inHandle := slices.Contains(d.handle, m)
		switch {
		case d.ownsID(m) && !inHandle:
			d.notef("the table numbers %q itself, so its values may differ from the source's; to keep those, give --handle %s", m.to.Name, shellWord(m.to.Name))
			return true
		case m.to.Sequence != "":
			d.notef("%q comes from the source, though the table numbers it too; an upstream row waits if a local row has taken its number, "+
				"and couplet check prints the SQL that prevents that", m.to.Name)
		}
		m.insertOnly = m.insertOnly || d.isSurrogate(m.to) && !inHandle
		return false
	})
}

// rowSample keeps up to sampleSize rows, spread evenly over the source. A cell that is NULL, or too long for a key, is nil.
type rowSample struct {
	rows [][]*string
	seen int64
	// halvings is how often every other row has been dropped.
	halvings int
}

func (s *rowSample) add(cells []source.Cell) {
	if s.seen++; (s.seen-1)%(1<<s.halvings) != 0 {
		return
	}
	if len(s.rows) == sampleSize {
		for i := range sampleSize / 2 {
			s.rows[i] = s.rows[2*i]
		}
		s.rows, s.halvings = s.rows[:sampleSize/2], s.halvings+1
	}
	s.rows = append(s.rows, each(cells, func(cell source.Cell) *string {
		if cell.Kind != source.Value || len(cell.Text) > maxKey {
			return nil
		}
		return new(string(cell.Text))
	}))
}
