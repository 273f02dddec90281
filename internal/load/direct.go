package load

import (
	"context"
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/strategy"
)

// copyBeforeDelete is in thousandths of the rows read. Above it, reading the vanished rows twice costs less than having DELETE return them.
var copyBeforeDelete = strategy.Threshold{Name: "copy_before_delete", Size: 500}

// finishDirect follows a COPY that went straight into a managed table, and deletes the rows that must not stay.
func (l *load) finishDirect(ctx context.Context, sql *script, result *Result) (err error) {
	if err := l.recordDelivery(ctx, sql, result); err != nil {
		return err
	}
	switch result.Added = l.sent(); {
	case l.prints != nil:
		result.Removed, err = l.deleteVanished(ctx, sql)
	case l.upsert():
		err = l.finishFirstUpsert(ctx, sql, result)
	}
	return err
}

// deleteVanished deletes the rows that a snapshot no longer has. It may flush sql.
func (l *load) deleteVanished(ctx context.Context, sql *script) (int64, error) {
	// The columns are named, since another may have been added to the table since it was described.
	columns, removed, provided := sqltext.Idents(l.stream.Existing.ColumnNames()), l.stream.scratch("removed"), false
	return l.takeVanished(ctx, sql, func(s *selection) *statement {
		from := "FROM " + l.stream.Name.SQL() + " WHERE " + s.where
		if !l.keepsRemoved() {
			return sql.add("DELETE "+from, s.args...)
		}
		if !provided {
			l.provideRemoved(sql)
			provided = true
		}
		if copyBeforeDelete.Exceeded(ctx, s.share) {
			sql.add(fmt.Sprintf("INSERT INTO %s SELECT %s %s", removed, columns, from), s.args...)
			return sql.add("DELETE "+from, s.args...)
		}
		return sql.add(fmt.Sprintf("WITH deleted AS (DELETE %s RETURNING %s) INSERT INTO %s SELECT * FROM deleted", from, columns, removed), s.args...)
	})
}

// finishFirstUpsert leaves the newest row of each key in a table that was empty. Building the index shows whether a key repeats.
func (l *load) finishFirstUpsert(ctx context.Context, sql *script, result *Result) error {
	if err := l.checkDeletedWhen(ctx, sql); err != nil {
		return err
	}
	if _, err := l.indexKey(ctx, sql); err != nil {
		return err
	}
	if l.keyMissing {
		superseded, err := l.dropSuperseded(ctx, sql)
		if err == nil {
			err = l.requireKey(ctx, sql)
		}
		if err != nil {
			return err
		}
		result.Superseded = superseded.rows
	}
	deleted := sql.addf("DELETE FROM %s WHERE %s", l.into, l.deletesKey())
	err := sql.run(ctx, l.conn)
	result.Added -= result.Superseded + deleted.rows
	return err
}

// keepsRemoved reports whether the merge will want the rows that a load removes.
func (t *Table) keepsRemoved() bool {
	return t.stream.Managed && (t.facts.HasCouples || len(t.stream.Config.Couples) > 0)
}

func (t *Table) provideRemoved(sql *script) {
	sql.scratch(t.stream.scratch("removed"), strings.Join(each(t.stream.Existing.Columns, func(c catalog.Column) string { return define(c.Name, c.Type) }), ", "))
}
