package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/load/values"
)

// checkColumn judges a column as a whole: no one row is at fault, so max_rejects does not apply. Where the records
// that were not decoded could change the answer, it asks for a pass that decodes them all. It may flush sql.
func (p *pass) checkColumn(ctx context.Context, sql *script, c *column, stored storedTraits, kept bool) error {
	seen, all := p.traits[c.name], traits{}
	for _, trait := range stored.Traits {
		all[trait] = example{}
	}
	maps.Copy(all, seen)
	if err := p.checkEarlierErrors(c, stored); err != nil {
		return err
	}
	if err := p.checkCurrencies(c, all); err != nil {
		return err
	}
	if day, month := seen[values.DayFirst], seen[values.MonthFirst]; seen.has(values.DayFirst) && seen.has(values.MonthFirst) {
		return p.columnError(c, []example{day, month}, "%s has the day first, and %s the month; correct the file, or under columns give the format that is meant", day, month)
	}
	if kept && all.has(values.DayFirst) && all.has(values.MonthFirst) && (seen.has(values.DayFirst) || seen.has(values.MonthFirst)) {
		return dataErrorf(failure.Unreadable, p.layout, " has new dates in column %q with day and month the other way round from earlier ones, so %w", c.name, errStale)
	}
	if !c.codec.InfersMark {
		return nil
	}
	if !kept {
		// The rows that an append or an upsert joins can settle its few values.
		return p.checkMarks(c, seen, seen.has(values.DecimalPoint) || !p.snapshot() && all.has(values.DecimalPoint))
	}
	if p.checkMarks(c, all, seen.has(values.DecimalPoint)) == nil {
		return nil
	}
	remaining := sql.add(fmt.Sprintf("SELECT FROM %s WHERE %s = ANY ($1)", p.table.Name.SQL(), RowColumn), append([]int64{}, stored.PointRows...))
	if err := sql.run(ctx, p.conn); err != nil || p.checkMarks(c, all, remaining.rows > 0) == nil {
		return err
	}
	return dataErrorf(failure.Unreadable, p.layout, ` has numbers in column %q whose marks could be read in two ways; under columns, add decimal: "." or decimal: "," with thousands: "."; otherwise %w`, c.name, errStale)
}

func (e example) String() string { return fmt.Sprintf("%q on line %d", e.text, e.line) }

func (p *pass) columnError(c *column, examples []example, format string, args ...any) error {
	fault := dataErrorf(failure.Unreadable, p.layout, ", column %q: %s", c.header, fmt.Sprintf(format, args...))
	fault.Column, fault.Lines = c.header, slices.Sorted(slices.Values(each(examples, func(e example) int64 { return e.line })))
	return fault
}

func (p *pass) checkCurrencies(c *column, all traits) error {
	found := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(t values.Trait) bool { return t.Currency() == "" })
	if len(found) < 2 {
		return nil
	}
	slices.SortStableFunc(found, func(a, b values.Trait) int { return int(all[a].line - all[b].line) })
	first, other := all[found[0]], all[found[1]]
	remedy := fmt.Sprintf("correct the file, or under columns add currency: %q or currency: %q, or currency: any to load both as plain numbers", found[0].Currency(), found[1].Currency())
	if first.text == "" {
		return p.columnError(c, []example{other}, "%s is in another currency than earlier deliveries, which were in %s; %s", other, found[0].Currency(), remedy)
	}
	return p.columnError(c, []example{first, other}, "%s and %s are in different currencies; %s", first, other, remedy)
}

// checkMarks asks about 1.000 where there is reason to think that it is a thousand. Settled says that the column has a decimal point.
func (p *pass) checkMarks(c *column, t traits, settled bool) error {
	doubt := values.EitherAmount
	if !t.has(doubt) {
		doubt = values.EitherPoint
	}
	if !t.has(doubt) || !t.has(values.DecimalComma) && (settled || !values.Suspect(t.has, p.layout.Delimiter) && !p.hasDecimalComma()) {
		return nil
	}
	remedy := `has a point, which could be a thousands separator or a decimal point; under columns, add thousands: "." or decimal: "."`
	if strings.Contains(t[doubt].text, ",") {
		remedy = `has a comma, which could be a thousands separator or a decimal comma; under columns, add thousands: "," or decimal: ","`
	}
	return p.columnError(c, []example{t[doubt]}, "%s %s", t[doubt], remedy)
}

// hasDecimalComma reports whether any column of the delivery has one.
func (p *pass) hasDecimalComma() bool {
	return slices.ContainsFunc(p.columns, func(c *column) bool {
		return c.settings.Decimal == "," || c.settings.Thousands == "." || p.traits[c.name].has(values.DecimalComma) ||
			p.keptRecords() && slices.Contains(p.state.Traits[c.name].Traits, values.DecimalComma)
	})
}
