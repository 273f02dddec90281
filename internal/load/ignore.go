package load

import (
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Drops lists the columns of a managed table that ignore now names, which SetUp will drop.
func (l *Loader) Drops() []string {
	if !l.table.Managed || len(l.layout.Columns) == 0 {
		return nil
	}
	unfed := slices.DeleteFunc(l.table.writable(), func(name string) bool { return findColumn(l.columns, name) != nil })
	return l.table.Config.Ignored(unfed)
}

// dropIgnored has sql drop those columns, and clear what the stored bad rows have of them.
func (l *Loader) dropIgnored(sql *script) (notices []string) {
	for _, name := range l.Drops() {
		sql.addf("ALTER TABLE %s DROP %s", l.table.Name.SQL(), sqltext.Ident(name))
		// A reason starts with the value at fault, which cells then lacks.
		sql.add(`UPDATE couplet.rejected_rows SET raw = '', cells = cells - $2,
			reason = CASE WHEN NOT cells ? $2 THEN 'it had a bad value in a column that is now ignored' ELSE reason END WHERE table_id = $1`, l.table.ID, name)
		sql.add(`UPDATE couplet.run_details SET rejects = NULL WHERE rejects IS NOT NULL
			AND stream = (SELECT s.name FROM couplet.stream_state s JOIN couplet.table_state t ON t.stream_id = s.id WHERE t.id = $1)`, l.table.ID)
		notices = append(notices, fmt.Sprintf("dropped the column %q from %s, since it is under ignore", name, l.table.Name))
	}
	return notices
}
