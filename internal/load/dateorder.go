package load

import (
	"encoding/json"
	"maps"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/load/values"
)

// A dateExample is a date whose order of day and month was inferred.
type dateExample struct {
	line int64
	text string
}

// noteDateOrder notes the first date of each order that a reader finds in a column.
func (e *encoder) noteDateOrder(f *field, text []byte, line int64) {
	order := f.codec.Order(text)
	if order&^f.orders == 0 {
		return
	}
	f.orders |= order
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dateExamples[f.name] == nil {
		e.dateExamples[f.name] = map[values.Order]dateExample{}
	}
	if first, seen := e.dateExamples[f.name][order]; !seen || line < first.line {
		e.dateExamples[f.name][order] = dateExample{line, string(text)}
	}
}

// checkDateOrders refuses a column that has dates both ways round: no one row is at fault, and 03/04/2024 could not be trusted in it.
func (p *pass) checkDateOrders() error {
	for _, c := range p.columns {
		if seen := p.dateExamples[c.name]; len(seen) > 1 {
			day, month := seen[values.DayFirst], seen[values.MonthFirst]
			fault := dataErrorf(failure.Unreadable, p.layout, ", column %q: %q on line %d has the day first, and %q on line %d the month; correct the file, or under columns give the format that is meant",
				c.header, day.text, day.line, month.text, month.line)
			fault.Column, fault.Lines = c.header, []int64{min(day.line, month.line), max(day.line, month.line)}
			return fault
		}
	}
	return nil
}

// saveDateOrders has sql remember the orders of the dates behind the fingerprints. Records that were not decoded
// may have any of those, so a new record with the other order calls for a pass that decodes them all.
func (p *pass) saveDateOrders(sql *script) error {
	kept := false
	for _, s := range p.fingerprints.slices {
		kept = kept || s.Claimed() > 0
	}
	orders := map[string]values.Order{}
	if kept || len(p.scope) > 0 {
		maps.Copy(orders, p.state.Orders)
	}
	for name, seen := range p.dateExamples {
		for order := range seen {
			if kept && orders[name]&^order != 0 {
				return dataErrorf(failure.Unreadable, p.layout, " has new dates in column %q with day and month the other way round from earlier ones, so %w", name, errStale)
			}
			orders[name] |= order
		}
	}
	if maps.Equal(orders, p.state.Orders) {
		return nil
	}
	p.state.Orders = orders
	text, err := json.Marshal(orders)
	sql.add("UPDATE couplet.refresh_state SET date_orders = $2::jsonb WHERE table_id = $1", p.table.ID, string(text))
	return err
}
