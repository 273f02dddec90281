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
func (t *Table) oneSlice() bool {
	return !slices.ContainsFunc(t.scope, func(c *column) bool { return c.constant == nil })
}

// begin runs sql, and fetches the fingerprints that are needed whatever the records are.
func (p *prints) begin(ctx context.Context, sql *script) error {
	if len(p.scope) == 0 {
		p.only = p.slice(0)
		p.fetch(sql, "SELECT 0")
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return err
	}
	p.index()
	if len(p.scope) == 0 || !p.oneSlice() {
		return nil
	}
	if err := p.resolve(ctx, []string{""}); err != nil {
		return err
	}
	p.only = p.bySpelling[""]
	return p.unresolved
}

// resolve finds the slices of new spellings by the server's equality, and fetches their fingerprints.
// One that the server refuses stays in limbo, as they all do once the run is sure to fail.
func (p *prints) resolve(ctx context.Context, spellings []string) error {
	rest := slices.Clone(spellings)
	var args []any
	for _, c := range p.scope {
		texts := make([]string, len(rest))
		for i := range rest {
			if c.constant != nil {
				texts[i] = c.constantText()
			} else {
				texts[i], rest[i] = cutSpelling(rest[i])
			}
		}
		args = append(args, texts)
	}
	table, scope := p.stream.sliceTable(), namesOf(p.scope)
	// The subquery keeps the cost to one probe for each spelling, however many slices there are.
	found := func(firstParameter int) string {
		var parameters []string
		for i := range scope {
			parameters = append(parameters, fmt.Sprintf("$%d", firstParameter+i))
		}
		return fmt.Sprintf(`(
			SELECT v.*, (SELECT _couplet_slice FROM %s s WHERE %s) AS _couplet_slice
			FROM (SELECT %s, _couplet_place FROM unnest(%s) WITH ORDINALITY u (%s, _couplet_place)) v) found`,
			table, spell(scope, "s.%[1]s = v.%[1]s", " AND "),
			strings.Join(each(p.scope, func(c *column) string { return c.cast(sqltext.Ident(c.name)) + " AS " + sqltext.Ident(c.name) }), ", "),
			strings.Join(parameters, ", "), sqltext.Idents(scope))
	}

	var sql script
	sql.add(fmt.Sprintf("INSERT INTO %s (%[2]s) SELECT DISTINCT %[2]s FROM %s WHERE _couplet_slice IS NULL", table, sqltext.Idents(scope), found(1)), args...)
	sql.add("SELECT _couplet_place, _couplet_slice FROM "+found(1), args...).onRow = func(row [][]byte) {
		p.bySpelling[spellings[bigint(row[0])-1]] = p.slice(bigint(row[1]))
	}
	p.fetch(&sql, "SELECT DISTINCT _couplet_slice FROM "+found(4), args...)
	refused, err := sql.attempt(ctx, p.conn)
	if refused != nil {
		p.unresolved = fmt.Errorf("%s: a value of the scope (%s) is refused: %s", p.layout.Name, quoteAll(scope), describe(refused))
	}
	p.index()
	switch {
	case refused == nil || err != nil || p.refused >= p.faults.allowed:
	case len(spellings) == 1:
		p.refused++
	default:
		if err = p.resolve(ctx, spellings[:len(spellings)/2]); err == nil {
			err = p.resolve(ctx, spellings[len(spellings)/2:])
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

// listSlices has sql fill the scratch table of the slices delivered.
func (l *load) listSlices(sql *script) {
	list, scope := l.stream.scratch("slices"), namesOf(l.scope)
	sql.scratch(list, definitions(l.scope)+", _couplet_rows bigint")
	switch {
	case l.oneSlice():
		constants := each(l.scope, func(c *column) string { return sqltext.Literal(c.constantText()) })
		sql.addf("INSERT INTO %s VALUES (%s, %d)", list, strings.Join(constants, ", "), l.rows-int64(len(l.faults.rows)))
	case l.prints != nil:
		sql.add(fmt.Sprintf("INSERT INTO %s SELECT %s, d.rows FROM unnest($1, $2) d (slice, rows) JOIN %s s ON s._couplet_slice = d.slice",
			list, spell(scope, "s.%s", ", "), l.stream.sliceTable()),
			each(l.prints.slices, func(s *slice) int64 { return s.id }), each(l.prints.slices, func(s *slice) int64 { return int64(s.Delivered()) }))
	default:
		sql.addf("INSERT INTO %s SELECT %[2]s, count(*) FROM %s WHERE %s BETWEEN %d AND %d GROUP BY %[2]s",
			list, sqltext.Idents(scope), l.into, RowColumn, l.before+1, l.before+l.rows)
	}
}
