package naturalkey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/types"
)

// maxRemembered bounds how many keys a lookup holds in memory, of existing parents and again of deleted ones.
const maxRemembered = 100_000

// lookup finds the keys of one column's ids.
type lookup struct {
	tx     pgx.Tx
	layout *sqlgen.Layout
	sqlgen.RuntimeLookup
	number int
	value  sqlgen.Field
	// parts leaves out those that variables gave.
	parts []sqlgen.Field
	// table and columns are those of each key.
	table   string
	columns []string
	// known has nil for an id with no key. former is nil until an id turns out to have no parent.
	known, former map[string]*types.NaturalKey
}

// learn adds some ids to known.
func (l *lookup) learn(ctx context.Context, ids []string) (err error) {
	if len(l.known) > maxRemembered {
		clear(l.known)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { _, known := l.known[id]; return known })
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	found := map[string]*types.NaturalKey{}
	query := fmt.Sprintf("SELECT given.id, %s FROM unnest($1::text[]) given (id) JOIN %s parent ON ", l.keyOf(l.inParent), l.Parent)
	// An id from before a migration may not be valid in the column's type, and then only the slower comparison works.
	for _, matches := range []string{l.value.Equals(l.take(), "given.id::"+l.value.Type.Plain), l.take() + `::text COLLATE "default" = given.id`} {
		var answered bool
		if answered, err = l.collect(ctx, found, query+matches, ids); answered || err != nil {
			break
		}
	}
	if err == nil && len(found) < len(ids) {
		err = l.loadFormer(ctx)
	}
	for _, id := range ids {
		if l.known[id] = found[id]; found[id] == nil {
			l.known[id] = l.former[id]
		}
	}
	return err
}

// loadFormer reads the keys of the parents that are gone, all at once, since no index finds them by their ids.
func (l *lookup) loadFormer(ctx context.Context) error {
	if l.former != nil {
		return nil
	}
	l.former = map[string]*types.NaturalKey{}
	fromBase := func(table string) string {
		return fmt.Sprintf("SELECT %s::text, %s FROM %s base", l.value.Of("base"), l.keyOf(func(f sqlgen.Field) string { return f.Of("base") }), table)
	}
	// The journal has the key that the parent had last, and the base the one that upstream gave last.
	for _, query := range []string{l.deletedParents(), fromBase(l.layout.Base()), fromBase(l.layout.MemoNumber(l.number))} {
		gone := fmt.Sprintf(`SELECT * FROM (%s) former (id, key)
			WHERE id IS NOT NULL AND NOT EXISTS (SELECT FROM %s parent WHERE %s::text COLLATE "default" = former.id)`, query, l.Parent, l.take())
		if _, err := l.collect(ctx, l.former, gone); err != nil {
			return err
		}
	}
	return nil
}

// deletedParents is a query for the id and the key of each row of the parent table that the journal has as deleted.
func (l *lookup) deletedParents() string {
	cell := func(column string) string {
		return fmt.Sprintf(`min(cell.before) FILTER (WHERE cell."column" = %s)`, sqltext.Literal(column))
	}
	return fmt.Sprintf(`SELECT %s, %s
		FROM couplet.journal_steps step JOIN couplet.couple_state c ON c.id = step.couple_id JOIN couplet.journal changes ON changes.step = step.id,
		     couplet.unpack_changes(changes.handles, changes.cells) cell
		WHERE coalesce(step.relation, c.target) = %s::regclass AND changes.action = 'delete' GROUP BY changes.id, cell.handle`,
		cell(l.Take), l.keyOf(func(f sqlgen.Field) string { return cell(f.Part) }), sqltext.Literal(l.Parent))
}

// collect adds to found the ids that a query gives with just one whole key, unless they are there already.
func (l *lookup) collect(ctx context.Context, found map[string]*types.NaturalKey, query string, args ...any) (answered bool, err error) {
	return l.ask(ctx, func() error {
		rows, _ := l.tx.Query(ctx, fmt.Sprintf(`SELECT id, min(key) FROM (%s) found (id, key)
			WHERE array_position(key, NULL) IS NULL GROUP BY id HAVING min(key) = max(key) LIMIT %d`, query, maxRemembered), args...)
		var id string
		var values []string
		_, err := pgx.ForEachRow(rows, []any{&id, &values}, func() error {
			if found[id] == nil {
				found[id] = &types.NaturalKey{Table: l.table, Columns: l.columns, Values: slices.Clone(values)}
			}
			return nil
		})
		return err
	})
}

// ids returns those of the parents that have a key or, if none does, of those that had it.
func (l *lookup) ids(ctx context.Context, key []string) (ids []string, err error) {
	matches := make([]string, len(l.parts))
	for i, f := range l.parts {
		matches[i] = f.Equals(l.inParent(f), fmt.Sprintf("($1::text[])[%d]::%s", i+1, f.Type.Plain))
	}
	_, err = l.ask(ctx, func() (err error) {
		rows, _ := l.tx.Query(ctx, fmt.Sprintf("SELECT DISTINCT %s::text FROM %s parent WHERE %s AND %[1]s IS NOT NULL LIMIT 10",
			l.take(), l.Parent, strings.Join(matches, " AND ")), key)
		ids, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	if err != nil || len(ids) > 0 {
		return ids, err
	}
	err = l.loadFormer(ctx)
	for id, former := range l.former {
		if slices.Equal(former.Values, key) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// ask runs a query with the couple's settings. It is no error if a value does not fit a type,
// or if a table has been altered or may not be read: the id is shown alone then.
func (l *lookup) ask(ctx context.Context, query func() error) (answered bool, err error) {
	err = session.Try(ctx, l.tx, true, func() error {
		_, err := l.tx.Exec(ctx, "SELECT couplet.use_settings(c), couplet.use_row_security() FROM couplet.couple_state c WHERE id = $1", l.layout.ID)
		if err != nil {
			return err
		}
		return query()
	})
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"22", "3F", "42"}, refused.Code[:2]) {
		return false, nil
	}
	return err == nil, err
}

func (l *lookup) take() string { return "parent." + sqltext.Ident(l.Take) }

func (*lookup) inParent(f sqlgen.Field) string { return "parent." + sqltext.Ident(f.Part) }

// keyOf is an expression for a key as an array of text.
func (l *lookup) keyOf(part func(sqlgen.Field) string) string {
	parts := make([]string, len(l.parts))
	for i, f := range l.parts {
		parts[i] = part(f) + `::text COLLATE "default"`
	}
	return "ARRAY[" + strings.Join(parts, ", ") + "]"
}
