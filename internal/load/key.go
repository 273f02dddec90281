package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// keyIndexPrefix starts the name of a managed table's unique index on the key. It is also in facts.sql.
// That the index exists is the proof that the table has each key once.
const keyIndexPrefix = "couplet_key_"

const errNoKey = emptyCell("it is empty, and a column of the key must have a value")

func (t *Table) upsert() bool { return t.stream.Config.Load == config.Upsert }

// takeKey finds the columns of an upsert's key, and those that only deleted_when needs.
func (t *Table) takeKey() error {
	if !t.upsert() {
		return nil
	}
	s := t.stream
	t.key = slices.DeleteFunc(slices.Clone(t.scope), func(c *column) bool { return c.constant == nil })
	for _, given := range s.Config.Key {
		name := tableName(given, namesOf(t.columns))
		c := named(t.columns, name)
		switch {
		case c != nil:
		case !s.Managed && !slices.Contains(s.writable(), tableName(given, s.writable())):
			return config.Errorf(s.Config.Line, "key: %s has no column %q%s", s.Name, given, names.DidYouMean(given, s.writable()))
		case len(t.layout.Columns) > 0:
			return missingColumnError(t.layout, given, "key", namesOf(t.columns))
		default:
			c = &column{name: name, header: name, cell: -1}
			t.columns = append(t.columns, c)
		}
		if c.inKey = true; !slices.Contains(t.key, c) {
			t.key = append(t.key, c)
		}
	}
	for i, from := range t.layout.Columns {
		name := newName(from.Name)
		if slices.Contains(t.ignored, from.Name) && named(t.carried(), name) == nil && strings.Contains(strings.ToLower(s.Config.DeletedWhen), name) {
			t.unstored = append(t.unstored, &column{name: name, header: from.Name, cell: i, sourceType: from.Type})
			t.ignored = slices.DeleteFunc(t.ignored, func(header string) bool { return header == from.Name })
		}
	}
	return nil
}

// KeyCells are the places in a record of the cells of an upsert's key.
func (t *Table) KeyCells() []int {
	return slices.DeleteFunc(each(t.key, func(c *column) int { return c.cell }), func(cell int) bool { return cell < 0 })
}

// carried lists the columns that go to the server.
func (t *Table) carried() []*column { return slices.Concat(t.columns, t.unstored) }

func (t *Table) isKeyIndex(index catalog.Index) bool {
	return strings.HasPrefix(index.Name, keyIndexPrefix) && slices.Equal(index.Columns, namesOf(t.key))
}

// dropOldKey has sql drop the index of a key that the stream no longer has.
func (t *Table) dropOldKey(sql *script) (dropped bool) {
	if !t.stream.Managed || t.stream.Existing == nil {
		return false
	}
	for _, index := range t.stream.Existing.Indexes {
		if strings.HasPrefix(index.Name, keyIndexPrefix) && !t.isKeyIndex(index) {
			sql.add("DROP INDEX " + catalog.Name{Schema: t.stream.Name.Schema, Name: index.Name}.SQL())
			dropped = true
		}
	}
	return dropped
}

// indexKey runs sql, and builds the index on the key. If the rows do not allow it, it says why.
func (l *load) indexKey(ctx context.Context, sql *script) (obstacle string, err error) {
	if err := sql.run(ctx, l.conn); err != nil {
		return "", err
	}
	table, key := l.stream.Name.SQL(), namesOf(l.key)
	if !l.empty {
		unkeyed := sql.addf("SELECT FROM %s WHERE num_nulls(%s) > 0 LIMIT 1", table, sqltext.Idents(key))
		if err := sql.run(ctx, l.conn); err != nil || unkeyed.rows > 0 {
			return "some rows have no value for it", err
		}
	}
	sql.addf("CREATE UNIQUE INDEX %s%d_%d ON %s (%s)", keyIndexPrefix, l.stream.ID, l.stream.Existing.OID, table, sqltext.Idents(key))
	refused, err := sql.attempt(ctx, l.conn)
	if err != nil {
		return "", fmt.Errorf("indexing the key (%s) of %s: %w", quoteAll(key), l.stream.Name, err)
	}
	if l.keyMissing = refused != nil; l.keyMissing {
		return describe(refused), nil
	}
	return "", nil
}

// requireKey is indexKey where nothing can remove an obstacle.
func (l *load) requireKey(ctx context.Context, sql *script) error {
	obstacle, err := l.indexKey(ctx, sql)
	if err != nil || obstacle == "" {
		return err
	}
	return fmt.Errorf("the key (%s) does not fit the rows of %s: %s; correct key, or first replace the rows: with load: snapshot, or from a database with --full",
		quoteAll(namesOf(l.key)), l.stream.Name, obstacle)
}
