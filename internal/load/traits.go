package load

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/source"
)

// maxPointRows is the number of rows with a decimal point that are remembered for a column, and maxTraits that of its traits.
const (
	maxPointRows = 32
	maxTraits    = 32
)

// An example is the first cell of a delivery that has a trait.
type example struct {
	line int64
	text string
}

// traits are what the cells of one column show. The example of a trait that only an earlier delivery showed is zero.
type traits map[values.Trait]example

func (t traits) has(trait values.Trait) bool {
	_, ok := t[trait]
	return ok
}

// storedTraits stand for the rows of a column that a load does not decode. They may include those of rows that have gone.
type storedTraits struct {
	Traits []values.Trait `json:"traits,omitempty"`
	// PointRows numbers some rows that have a decimal point, which settles other values only while such a row stays.
	PointRows []int64 `json:"point_rows,omitempty"`
}

// inspect notes the traits of a cell. Number is that of its row, or 0 if the cell is bad.
func (e *encoder) inspect(f *field, cell *source.Cell, number, line int64) {
	notation, currency := f.codecFor(cell).Traits(cell.Text)
	if number == 0 && notation != values.DecimalComma {
		return
	}
	if notation == values.DecimalPoint && f.points < maxPointRows {
		f.points++
		e.mu.Lock()
		e.pointRows[f.name] = append(e.pointRows[f.name], number)
		e.mu.Unlock()
	}
	if e.note(f, notation, cell.Text, line); number != 0 {
		e.note(f, currency, cell.Text, line)
	}
}

// note keeps the first example of each trait that a reader finds in a column.
func (e *encoder) note(f *field, trait values.Trait, text []byte, line int64) {
	if trait == "" || slices.Contains(f.noted, trait) || len(f.noted) == maxTraits {
		return
	}
	f.noted = append(f.noted, trait)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.traits[f.name] == nil {
		e.traits[f.name] = traits{}
	}
	if first, seen := e.traits[f.name][trait]; !seen || line < first.line {
		e.traits[f.name][trait] = example{line, clip(string(text), maxShown)}
	}
}

// keptRecords reports whether the delivery has records that were not decoded.
func (p *pass) keptRecords() bool {
	return p.fingerprints != nil && slices.ContainsFunc(p.fingerprints.slices, func(s *slice) bool { return s.Claimed() > 0 })
}

// replacesAll reports whether the delivery is all that the table will hold.
func (p *pass) replacesAll() bool {
	return len(p.scope) == 0 && (p.snapshot() || p.upsert() && p.Whole)
}

// checkTraits refuses a column whose values cannot be trusted together, and has sql remember its traits. It may flush sql.
func (p *pass) checkTraits(ctx context.Context, sql *script) error {
	next, kept := map[string]storedTraits{}, p.keptRecords()
	if kept || !p.replacesAll() {
		maps.Copy(next, p.state.Traits)
	}
	for _, c := range p.sentColumns() {
		stored := p.state.Traits[c.name]
		// A column keeps its currency even when every row is replaced.
		stored.Traits = slices.DeleteFunc(slices.Clone(stored.Traits), func(t values.Trait) bool {
			if t.Currency() != "" {
				return c.settings.Currency != ""
			}
			return !kept && p.replacesAll()
		})
		if !kept && p.replacesAll() || p.fingerprints == nil {
			stored.PointRows = nil
		}
		if err := p.checkColumn(ctx, sql, c, stored, kept); err != nil {
			return err
		}
		stored.Traits = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(stored.Traits, maps.Keys(p.traits[c.name])))))
		if p.fingerprints != nil {
			rows := slices.Concat(p.pointRows[c.name], stored.PointRows)
			stored.PointRows = rows[:min(len(rows), maxPointRows)]
		}
		if next[c.name] = stored; len(stored.Traits) == 0 {
			delete(next, c.name)
		}
	}
	if reflect.DeepEqual(next, p.state.Traits) || len(next)+len(p.state.Traits) == 0 {
		return nil
	}
	p.state.Traits = next
	text, err := json.Marshal(next)
	sql.add("UPDATE couplet.refresh_state SET traits = $2::jsonb WHERE table_id = $1", p.table.ID, string(text))
	return err
}
