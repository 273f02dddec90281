package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// protectRejected has sql strike from the changes the deletes of rows that may be missing only because their record was rejected.
// A snapshot of a managed table protects none, since the table must stay as its fingerprints say.
func (p *pass) protectRejected(sql *script) {
	if len(p.badRows.rows) == 0 || p.fingerprints != nil || p.increment() {
		return
	}
	list, key := p.table.tempTable("changes"), namesOf(p.rowIdentity())
	var slice []string
	if p.snapshot() { // An upsert's row can move between slices.
		slice = each(p.scope, func(c *column) string { return sqltext.Literal(c.name) + ", stored." + sqltext.Ident(c.name) })
	}
	var columns strings.Builder
	columns.WriteString("change.ctid AS id, jsonb_build_object(" + strings.Join(slice, ", ") + ") AS slice")
	for i, name := range key {
		fmt.Fprintf(&columns, ", stored.%s AS key_%d", sqltext.Ident(name), i+1)
	}
	candidates := fmt.Sprintf("SELECT %s FROM %s change JOIN %s stored ON change.action = 'delete' AND %s", columns.String(), list, p.table.Name.SQL(), atAddress)
	if len(key) > 0 {
		// A row that a good record replaces or deletes goes all the same. The join stays a full one, as in pairByKey.
		candidates += fmt.Sprintf(" FULL JOIN %s upstream ON %s WHERE num_nonnulls(upstream.ctid) = 0", p.copyTable, equalToStored(key, "upstream"))
	}
	// An upsert's earlier rejects are never cleared, so only those of this transaction count.
	sql.add(fmt.Sprintf("DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT id FROM couplet.protect_rejected($1, $2, $3, $4, since => now())))", list),
		p.table.ID, candidates, each(key, sqltext.Ident), key)
}

// rowIdentity returns the columns that tell the table's rows apart: its key, or else those copied to a couple's handle.
func (l *Loader) rowIdentity() []*column {
	find := func(name string) *column { return findColumn(l.columns, tableName(name, namesOf(l.columns))) }
	if keys := l.keys(); keys != nil {
		return each(keys[0], find)
	}
	for _, c := range l.table.Config.Couples {
		handle := each(c.Handle, func(name string) *column {
			if i := slices.IndexFunc(c.Columns, func(m config.Mapping) bool { return m.Column == name }); i >= 0 {
				return find(c.Columns[i].From)
			}
			return find(name)
		})
		if c.From.IsStreamTable() && !c.Distinct && len(handle) > 0 && !slices.Contains(handle, nil) {
			return slices.Concat(handle, l.scope)
		}
	}
	return nil
}
