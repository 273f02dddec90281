package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// retype flushes sql, then changes the types of columns in one rewrite of the table.
func (l *Loader) retype(ctx context.Context, conn *pgx.Conn, sql *script) error {
	if err := sql.run(ctx, conn); err != nil {
		return err
	}
	// The delivery replaces every row, so the old values matter only to a constraint.
	disposable := l.snapshot() && len(l.scope) == 0 && !l.state.Constrained
	changed := slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return !l.retyped(c) })
	var changes []string
	for _, c := range changed {
		using := "NULL"
		if !disposable || l.existing(c).NotNull || c.typ.Declared != c.typ.Sized {
			if err := l.convertValues(ctx, conn, sql, c); err != nil {
				return l.retypeError([]*column{c}, err)
			}
			// The step to the declared type is an assignment, which raises where a cast would truncate.
			using = sqltext.Ident(c.name) + "::text::" + c.typ.Plain
		}
		changes = append(changes, fmt.Sprintf("ALTER %s TYPE %s USING %s", sqltext.Ident(c.name), c.typ.Declared, using))
	}
	sql.addf("ALTER TABLE %s %s", l.table.Name.SQL(), strings.Join(changes, ", "))
	if err := sql.run(ctx, conn); err != nil {
		return l.retypeError(changed, err)
	}
	return nil
}

// convertValues reads a column's stored values as if they were delivered, so that the server does not
// guess at 03/04/2024, and has sql rewrite those that it would not read as they stand.
func (l *Loader) convertValues(ctx context.Context, conn *pgx.Conn, sql *script, c *column) error {
	if c.codec.Textual {
		return nil
	}
	table, name, old := l.table.Name.SQL(), sqltext.Ident(c.name), l.existing(c).Type
	var before []string
	var after []*string
	var bad error
	var read script
	read.addf(`SELECT DISTINCT %[1]s::text COLLATE "C" FROM %[2]s WHERE %[1]s IS NOT NULL`, name, table).onRow = func(row [][]byte) {
		switch text, null, err := c.codec.Append(nil, row[0], values.Text); {
		case err != nil:
			bad = fmt.Errorf("it holds %q, which %w", clip(string(row[0]), maxShown), err)
		case null:
			before, after = append(before, string(row[0])), append(after, nil)
		case string(text) != string(row[0]):
			before, after = append(before, string(row[0])), append(after, new(string(text)))
		}
	}
	if err := read.run(ctx, conn); err != nil || bad != nil || before == nil {
		return errors.Join(err, bad)
	}
	if old.Declared != textType.Declared {
		sql.addf("ALTER TABLE %s ALTER %s TYPE text", table, name)
	}
	l.allowWrites(sql)
	sql.add(fmt.Sprintf("UPDATE %[1]s t SET %[2]s = v.after FROM unnest($1, $2) v (before, after) WHERE t.%[2]s = v.before", table, name), before, after)
	sql.add(refuseWrites)
	return nil
}

func (l *Loader) retypeError(columns []*column, err error) error {
	var server *pgconn.PgError
	if errors.As(err, &server) && (server.Code[:2] == "22" || server.Code[:2] == "23" || server.Code[:2] == "0A") {
		err = errors.New(describe(server))
	}
	changes := each(columns, func(c *column) string {
		return fmt.Sprintf("%q from %s to %s", c.name, l.existing(c).Type.Declared, c.typ.Declared)
	})
	return fmt.Errorf("cannot change column %s in %s: %w; to keep a type, give it under columns", strings.Join(changes, " and "), l.table.Name, err)
}
