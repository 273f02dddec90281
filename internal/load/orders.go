package load

import (
	"encoding/json"
	"maps"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/load/values"
)

// A sighting is a date whose order of day and month was inferred.
type sighting struct {
	line int64
	text string
}

// sight notes the first date of each order that a reader finds in a column.
func (e *encoder) sight(f *field, text []byte, line int64) {
	order := f.codec.Order(text)
	if order&^f.orders == 0 {
		return
	}
	f.orders |= order
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sightings[f.name] == nil {
		e.sightings[f.name] = map[values.Order]sighting{}
	}
	if first, seen := e.sightings[f.name][order]; !seen || line < first.line {
		e.sightings[f.name][order] = sighting{line, string(text)}
	}
}

// checkOrders refuses a column that has dates both ways round: no one row is at fault, and 03/04/2024 could not be trusted in it.
func (l *load) checkOrders() error {
	for _, c := range l.columns {
		if seen := l.sightings[c.name]; len(seen) > 1 {
			day, month := seen[values.DayFirst], seen[values.MonthFirst]
			fault := dataErrorf(failure.Unreadable, l.layout, ", column %q: %q on line %d has the day first, and %q on line %d the month; correct the file, or under columns give the format that is meant",
				c.header, day.text, day.line, month.text, month.line)
			fault.Column, fault.Lines = c.header, []int64{min(day.line, month.line), max(day.line, month.line)}
			return fault
		}
	}
	return nil
}

// recordOrders has sql remember the orders of the dates behind the fingerprints. Records that were not decoded
// may have any of those, so a new record with the other order calls for a pass that decodes them all.
func (l *load) recordOrders(sql *script) error {
	kept := false
	for _, s := range l.prints.slices {
		kept = kept || s.Claimed() > 0
	}
	orders := map[string]values.Order{}
	if kept || len(l.scope) > 0 {
		maps.Copy(orders, l.facts.Orders)
	}
	for name, seen := range l.sightings {
		for order := range seen {
			if kept && orders[name]&^order != 0 {
				return dataErrorf(failure.Unreadable, l.layout, " has new dates in column %q with day and month the other way round from earlier ones, so %w", name, errStale)
			}
			orders[name] |= order
		}
	}
	if maps.Equal(orders, l.facts.Orders) {
		return nil
	}
	l.facts.Orders = orders
	text, err := json.Marshal(orders)
	sql.add("UPDATE couplet.refresh_state SET date_orders = $2::jsonb WHERE table_id = $1", l.stream.ID, string(text))
	return err
}
