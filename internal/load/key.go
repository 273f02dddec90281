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

// keyIndexPrefix starts the name of a managed table's unique index on the key. It is also in state.sql.
// That the index exists is the proof that the table has each key once.
const keyIndexPrefix = "couplet_key_"

const errNoKey = emptyCell("it is empty, and a column of the key must have a value")

func (l *Loader) upsert() bool { return l.table.Config.Load == config.Upsert }

// findKey finds the columns of an upsert's key, and those that only deleted_when needs.
func (l *Loader) findKey() error {
	if !l.upsert() {
		return nil
	}
	s := l.table
	l.key = slices.DeleteFunc(slices.Clone(l.scope), func(c *column) bool { return c.constant == nil })
	for _, given := range s.Config.Key {
		name := tableName(given, namesOf(l.columns))
		c := findColumn(l.columns, name)
		switch {
		case c != nil && (!c.lacking() || len(l.layout.Columns) == 0):
		case !s.Managed && !slices.Contains(s.writable(), tableName(given, s.writable())):
			return config.Errorf(s.Config.Line, "key: %s has no column %q%s", s.Name, given, names.DidYouMean(given, s.writable()))
		case len(l.layout.Columns) > 0:
			return missingColumnError(l.layout, given, "key", namesOf(l.columns))
		default:
			c = &column{name: name, header: name, cell: -1}
			l.columns = append(l.columns, c)
		}
		if c.inKey = true; !slices.Contains(l.key, c) {
			l.key = append(l.key, c)
		}
	}
	for i, from := range l.layout.Columns {
		name := newName(from.Name)
		if slices.Contains(l.ignored, from.Name) && findColumn(l.sentColumns(), name) == nil && strings.Contains(strings.ToLower(s.Config.DeletedWhen), name) {
			l.unstored = append(l.unstored, &column{name: name, header: from.Name, cell: i, sourceType: from.Type})
			l.ignored = slices.DeleteFunc(l.ignored, func(header string) bool { return header == from.Name })
		}
	}
	return nil
}

// KeyCells are the places in a record of the cells of an upsert's key.
func (l *Loader) KeyCells() []int {
	return slices.DeleteFunc(each(l.key, func(c *column) int { return c.cell }), func(cell int) bool { return cell < 0 })
}

// sentColumns lists the columns that go to the server.
func (l *Loader) sentColumns() []*column { return slices.Concat(l.columns, l.unstored) }

func (l *Loader) isKeyIndex(index catalog.Index) bool {
	return strings.HasPrefix(index.Name, keyIndexPrefix) && slices.Equal(index.Columns, namesOf(l.key))
}

// dropOldKey has sql drop the index of a key that the stream no longer has.
func (l *Loader) dropOldKey(sql *script) (dropped bool) {
	if !l.table.Managed || l.table.Existing == nil {
		return false
	}
	for _, index := range l.table.Existing.Indexes {
		if strings.HasPrefix(index.Name, keyIndexPrefix) && !l.isKeyIndex(index) {
			sql.add("DROP INDEX " + catalog.Name{Schema: l.table.Name.Schema, Name: index.Name}.SQL())
			dropped = true
		}
	}
	return dropped
}

// indexKey flushes sql, and builds the index on the key. If the rows do not allow it, it says why.
func (p *pass) indexKey(ctx context.Context, sql *script) (obstacle string, err error) {
	if err := sql.run(ctx, p.conn); err != nil {
		return "", err
	}
	table, key := p.table.Name.SQL(), namesOf(p.key)
	if !p.empty {
		unkeyed := sql.addf("SELECT FROM %s WHERE num_nulls(%s) > 0 LIMIT 1", table, sqltext.Idents(key))
		if err := sql.run(ctx, p.conn); err != nil || unkeyed.rows > 0 {
			return "some rows have no value for it", err
		}
	}
	sql.addf("CREATE UNIQUE INDEX %s%d_%d ON %s (%s)", keyIndexPrefix, p.table.ID, p.table.Existing.OID, table, sqltext.Idents(key))
	refused, err := sql.attempt(ctx, p.conn)
	if err != nil {
		return "", fmt.Errorf("indexing the key (%s) of %s: %w", quoteAll(key), p.table.Name, err)
	}
	if p.keyMissing = refused != nil; p.keyMissing {
		return describe(refused), nil
	}
	return "", nil
}

// requireKey is indexKey where nothing can remove an obstacle.
func (p *pass) requireKey(ctx context.Context, sql *script) error {
	obstacle, err := p.indexKey(ctx, sql)
	if err != nil || obstacle == "" {
		return err
	}
	return fmt.Errorf("the key (%s) does not fit the rows of %s: %s; correct key, or first replace the rows: with load: snapshot, or from a database with --full",
		quoteAll(namesOf(p.key)), p.table.Name, obstacle)
}
