package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source"
)

const errNoScope = emptyCell("it is empty, and a column of the scope must have a value")

// oneSlice reports whether the configuration alone decides a record's slice.
func (l *Loader) oneSlice() bool {
	return !slices.ContainsFunc(l.scope, func(c *column) bool { return c.constant == nil })
}

// begin flushes sql, and fetches the fingerprints that are needed whatever the records are.
func (f *fingerprints) begin(ctx context.Context, sql *script) error {
	if len(f.scope) == 0 {
		f.onlySlice = f.slice(0)
		f.fetch(sql, "SELECT 0")
	}
	if err := sql.run(ctx, f.conn); err != nil {
		return err
	}
	f.index()
	if len(f.scope) == 0 || !f.oneSlice() {
		return nil
	}
	if err := f.resolve(ctx, []string{""}); err != nil {
		return err
	}
	f.onlySlice = f.byScopeText[""]
	return f.scopeErr
}

// resolve finds the slices of new scope texts by the server's equality, and fetches their fingerprints.
// One that the server refuses stays in noSlice, as they all do once the run is sure to fail.
func (f *fingerprints) resolve(ctx context.Context, scopeTexts []string) error {
	rest := slices.Clone(scopeTexts)
	var args []any
	for _, c := range f.scope {
		texts := make([]string, len(rest))
		for i := range rest {
			if c.constant != nil {
				texts[i] = c.constantText()
			} else {
				texts[i], rest[i] = cutScopeText(rest[i])
			}
		}
		args = append(args, texts)
	}
	table, scope := f.table.sliceTable(), namesOf(f.scope)
	// The subquery keeps the cost to one probe for each scope text, however many slices there are.
	found := func(firstParameter int) string {
		var parameters []string
		for i := range scope {
			parameters = append(parameters, fmt.Sprintf("$%d", firstParameter+i))
		}
		return fmt.Sprintf(`(
			SELECT v.*, (SELECT _couplet_slice FROM %s s WHERE %s) AS _couplet_slice
			FROM (SELECT %s, _couplet_place FROM unnest(%s) WITH ORDINALITY u (%s, _couplet_place)) v) found`,
			table, formatList(scope, "s.%[1]s = v.%[1]s", " AND "),
			strings.Join(each(f.scope, func(c *column) string { return c.cast(sqltext.Ident(c.name)) + " AS " + sqltext.Ident(c.name) }), ", "),
			strings.Join(parameters, ", "), sqltext.Idents(scope))
	}

	var sql script
	sql.add(fmt.Sprintf("INSERT INTO %s (%[2]s) SELECT DISTINCT %[2]s FROM %s WHERE _couplet_slice IS NULL", table, sqltext.Idents(scope), found(1)), args...)
	sql.add("SELECT _couplet_place, _couplet_slice FROM "+found(1), args...).onRow = func(row [][]byte) {
		f.byScopeText[scopeTexts[bigint(row[0])-1]] = f.slice(bigint(row[1]))
	}
	f.fetch(&sql, "SELECT DISTINCT _couplet_slice FROM "+found(4), args...)
	refused, err := sql.attempt(ctx, f.conn)
	if refused != nil {
		f.scopeErr = fmt.Errorf("%s: a value of the scope (%s) is refused: %s", f.layout.Name, quoteAll(scope), describe(refused))
	}
	f.index()
	switch {
	case refused == nil || err != nil || f.refused >= f.badRows.limit():
	case len(scopeTexts) == 1:
		f.refused++
	default:
		if err = f.resolve(ctx, scopeTexts[:len(scopeTexts)/2]); err == nil {
			err = f.resolve(ctx, scopeTexts[len(scopeTexts)/2:])
		}
	}
	return err
}

// checkConstant says what is wrong with the source's cell for a column that the scope fixes, if anything.
func (e *encoder) checkConstant(ctx context.Context, f *field, cell source.Cell) (reason string, err error) {
	if cell.Kind != source.Value {
		return errNoScope.Error(), nil
	}
	agrees, seen := f.agrees[string(cell.Text)]
	if !seen {
		if text, null, invalid := f.codecFor(&cell).Append(nil, cell.Text, values.Text); invalid == nil && !null {
			var sql script
			equal := sql.add(fmt.Sprintf("SELECT WHERE $1::%s%s = %s", f.typ.Plain, collated(f.typ), f.cast("$2")), string(text), f.constantText())
			e.connMu.Lock()
			_, err = sql.attempt(ctx, e.conn)
			e.connMu.Unlock()
			agrees = equal.rows == 1
		}
		f.agrees[string(cell.Text)] = agrees
	}
	if !agrees {
		reason = badValue(cell.Text, fmt.Sprintf("is outside the scope of this run, which is %q", *f.constant))
	}
	return reason, err
}

// listSlices has sql fill the temporary table of the slices delivered.
func (p *pass) listSlices(sql *script) {
	list, scope := p.table.tempTable("slices"), namesOf(p.scope)
	sql.provideTemp(list, definitions(p.scope)+", _couplet_rows bigint")
	switch {
	case p.oneSlice():
		constants := each(p.scope, func(c *column) string { return sqltext.Literal(c.constantText()) })
		sql.addf("INSERT INTO %s VALUES (%s, %d)", list, strings.Join(constants, ", "), p.rows-int64(len(p.badRows.rows)))
	case p.fingerprints != nil:
		sql.add(fmt.Sprintf("INSERT INTO %s SELECT %s, d.rows FROM unnest($1, $2) d (slice, rows) JOIN %s s ON s._couplet_slice = d.slice",
			list, formatList(scope, "s.%s", ", "), p.table.sliceTable()),
			each(p.fingerprints.slices, func(s *slice) int64 { return s.id }), each(p.fingerprints.slices, func(s *slice) int64 { return int64(s.Delivered()) }))
	default:
		sql.addf("INSERT INTO %s SELECT %[2]s, count(*) FROM %s WHERE %s BETWEEN %d AND %d GROUP BY %[2]s",
			list, sqltext.Idents(scope), p.copyTable, RowColumn, p.lastOldRow+1, p.lastOldRow+p.rows)
	}
}
