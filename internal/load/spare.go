package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// spared returns the condition that a stored row o may be the earlier version of a rejected record:
// it has the record's key or, where that cannot be told, may be in its slice. It may run what sql has.
func (l *load) spared(ctx context.Context, sql *script, key []*column) (string, error) {
	_, rejected, err := l.salvage(ctx, sql, slices.Clone(l.faults.rows)) // sql may add faults
	if err != nil {
		return "", err
	}
	scope := slices.DeleteFunc(slices.Clone(l.scope), func(c *column) bool { return c.constant != nil })
	var byKey, bySlice []goodCells
	for _, cells := range rejected {
		switch {
		case cells.tell(key):
			byKey = append(byKey, cells)
		case cells.tell(scope) && !l.upsert(): // an upsert's row can move between slices
			bySlice = append(bySlice, cells)
		default:
			return "true", nil
		}
	}
	return fmt.Sprintf("(%s OR %s) IS TRUE", among(key, byKey), among(scope, bySlice)), nil
}

func (g goodCells) tell(columns []*column) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *column) bool { return g[c.name] == nil })
}

// among is the condition that the row o agrees with one of the records in some columns.
func among(columns []*column, records []goodCells) string {
	if len(records) == 0 {
		return "false"
	}
	rows := each(records, func(cells goodCells) string {
		return "(" + strings.Join(each(columns, func(c *column) string { return c.cast(sqltext.Literal(*cells[c.name])) }), ", ") + ")"
	})
	return fmt.Sprintf("(%s) IN (VALUES %s)", spell(namesOf(columns), "o.%s", ", "), strings.Join(rows, ", "))
}

// keepRejected has sql strike from a user-made table's changes the deletes that may be due to a rejected record.
// It may run what sql has.
func (l *load) keepRejected(ctx context.Context, sql *script) error {
	if l.stream.Managed || len(l.faults.rows) == 0 || l.increment() {
		return nil
	}
	key, delivered := l.identity(), l.into
	spared, err := l.spared(ctx, sql, key)
	if l.upsert() {
		delivered = l.stream.scratch("keys")
	}
	if key != nil { // A row that a good record replaces or deletes goes all the same.
		spared += fmt.Sprintf(" AND NOT EXISTS (SELECT FROM %s n WHERE %s)", delivered, spell(namesOf(key), "o.%[1]s = n.%[1]s", " AND "))
	}
	sql.addf("DELETE FROM %s c USING %s o WHERE c.number IS NULL AND o.tableoid = c.relation AND o.ctid = c.address AND %s",
		l.stream.scratch("changes"), l.stream.Name.SQL(), spared)
	return err
}

// identity returns the columns that tell a user-made table's rows apart: its key, or else those copied to a couple's handle.
func (t *Table) identity() []*column {
	find := func(name string) *column { return named(t.columns, tableName(name, namesOf(t.columns))) }
	if keys := t.keys(); keys != nil {
		return each(keys[0], find)
	}
	for _, c := range t.stream.Config.Couples {
		handle := each(c.Handle, func(name string) *column {
			if i := slices.IndexFunc(c.Columns, func(m config.Mapping) bool { return m.Column == name }); i >= 0 {
				return find(c.Columns[i].From)
			}
			return find(name)
		})
		if c.From.IsStreamTable() && !c.Distinct && len(handle) > 0 && !slices.Contains(handle, nil) {
			return slices.Concat(handle, t.scope)
		}
	}
	return nil
}
