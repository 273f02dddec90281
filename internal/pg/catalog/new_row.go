package catalog

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

var subquery = regexp.MustCompile(`(?i)\bselect\b`)

// NewRowFails reports whether an inserted row is sure, triggers aside, not to meet a condition that calls the table target.
// given has the SQL for each column that the insert names, or "" where the value varies. The others take their defaults.
func (t *Table) NewRowFails(ctx context.Context, tx pgx.Tx, condition string, given map[string]string) (fails bool, err error) {
	if subquery.MatchString(condition) { // Its answer may be another by the time of the insert.
		return false, nil
	}
	var known []string
	for _, c := range t.Columns {
		value, named := given[c.Name]
		switch {
		case named || c.Generated || c.Identity != "":
		case c.Default == "":
			value = "NULL"
		case c.ConstantDefault:
			value = c.Default
		}
		if value != "" {
			known = append(known, fmt.Sprintf("(%s)::%s AS %s", value, c.Type.Sized, sqltext.Ident(c.Name)))
		}
	}
	err = session.Try(ctx, tx, true, func() error {
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT (%s) IS NOT TRUE FROM (SELECT %s) target", condition, strings.Join(known, ", "))).Scan(&fails)
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && (pgErr.Code[:2] == "42" || pgErr.Code[:2] == "22") {
		return false, nil // It reads a column that is not known, or a value that the insert itself will refuse.
	}
	return fails, err
}
