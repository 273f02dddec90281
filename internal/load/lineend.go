package load

import "fmt"

// noteLineEnd has sql remember, for each slice of a snapshot, whether the last record had a line end.
// The merge takes a delivery for cut short if it lacks one where earlier ones did not.
func (p *pass) noteLineEnd(sql *script) {
	if !p.snapshot() || p.rows == 0 {
		return
	}
	delivered := "SELECT '{}'::jsonb"
	if len(p.scope) > 0 {
		delivered = "SELECT DISTINCT to_jsonb(listed.*) - '_couplet_rows' FROM " + p.table.tempTable("slices") + " listed"
	}
	sql.add(fmt.Sprintf(`MERGE INTO couplet.line_ends known USING (%s) delivered (slice) ON known.table_id = $1 AND known.slice = delivered.slice
		WHEN MATCHED AND known.lacking <> $2 THEN UPDATE SET lacking = $2
		WHEN NOT MATCHED AND NOT $2 THEN INSERT VALUES ($1, delivered.slice, false)`, delivered), p.table.ID, p.unterminated)
}
