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
func (p *pass) finishDirect(ctx context.Context, sql *script, result *Result) (err error) {
	if err := p.recordDelivery(ctx, sql, result); err != nil {
		return err
	}
	switch result.Added = p.sent(); {
	case p.fingerprints != nil:
		result.Removed, err = p.deleteVanished(ctx, sql)
	case p.upsert():
		err = p.finishFirstUpsert(ctx, sql, result)
	}
	return err
}

// deleteVanished deletes the rows that a snapshot no longer has. It may flush sql.
func (p *pass) deleteVanished(ctx context.Context, sql *script) (int64, error) {
	// The columns are named, since another may have been added to the table since it was described.
	columns, removed, provided := sqltext.Idents(p.table.Existing.ColumnNames()), p.table.tempTable("removed"), false
	return p.takeVanished(ctx, sql, func(s *selection) *statement {
		from := "FROM " + p.table.Name.SQL() + " WHERE " + s.where
		if !p.keepsRemoved() {
			return sql.add("DELETE "+from, s.args...)
		}
		if !provided {
			p.provideRemoved(sql)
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
func (p *pass) finishFirstUpsert(ctx context.Context, sql *script, result *Result) error {
	if err := p.checkDeletedWhen(ctx, sql); err != nil {
		return err
	}
	if _, err := p.indexKey(ctx, sql); err != nil {
		return err
	}
	if p.keyMissing {
		superseded, err := p.dropSuperseded(ctx, sql)
		if err == nil {
			err = p.requireKey(ctx, sql)
		}
		if err != nil {
			return err
		}
		result.Superseded = superseded.rows
	}
	deleted := sql.addf("DELETE FROM %s WHERE %s", p.copyTable, p.deletesKey())
	err := sql.run(ctx, p.conn)
	result.Added -= result.Superseded + deleted.rows
	return err
}

// keepsRemoved reports whether the merge will want the rows that a load removes.
func (l *Loader) keepsRemoved() bool {
	return l.table.Managed && (l.state.HasCouples || len(l.table.Config.Couples) > 0)
}

func (l *Loader) provideRemoved(sql *script) {
	sql.provideTemp(l.table.tempTable("removed"), strings.Join(each(l.table.Existing.Columns, func(c catalog.Column) string { return define(c.Name, c.Type) }), ", "))
}
