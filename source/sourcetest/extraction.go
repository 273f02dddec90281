package sourcetest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/couplet-db/couplet/source"
)

// extraction is all that some record sets gave.
type extraction struct {
	layout  source.Layout
	sets    int
	records []decoded
}

// decoded is a copy of one record.
type decoded struct {
	raw            string
	id, name, note cell
	// whole has every cell, including those of columns that the suite did not give.
	whole string
}

type cell struct {
	kind source.CellKind
	text string
}

func (c cell) String() string {
	switch c.kind {
	case source.Null:
		return "Null"
	case source.Blank:
		return "Blank"
	}
	return fmt.Sprintf("%.60q (%d bytes)", c.text, len(c.text))
}

// place is the index of a column, or -1.
func (o opening) place(name string) int {
	return slices.IndexFunc(o.layout.Columns, func(c source.Column) bool { return strings.EqualFold(c.Name, name) })
}

func (o opening) hasColumns() error {
	if o.place("id") < 0 || o.place("name") < 0 || o.place("note") < 0 {
		return fmt.Errorf("the columns are %v; want id, name and note among them", o.layout.Columns)
	}
	return nil
}

// readAll takes the results of an extraction, and reads the record sets in parallel.
func (o opening) readAll(sets []source.RecordSet, err error) (*extraction, error) {
	if err != nil {
		return nil, fmt.Errorf("the extraction did not start: %w", err)
	}
	parts, errs := make([][]decoded, len(sets)), make([]error, len(sets))
	var readers sync.WaitGroup
	for i, set := range sets {
		readers.Go(func() { parts[i], errs[i] = o.read(set) })
	}
	readers.Wait()
	return &extraction{layout: o.layout, sets: len(sets), records: slices.Concat(parts...)}, errors.Join(errs...)
}

func (o opening) read(set source.RecordSet) (all []decoded, err error) {
	// Cells are reused, as Couplet reuses them, so one that Decode leaves alone shows.
	cells := make([]source.Cell, len(o.layout.Columns))
	for {
		records, err := set.Read()
		switch {
		case err == io.EOF && len(records) == 0: //nolint:errorlint // Only the bare io.EOF is the end of the data.
			return all, nil
		case err != nil:
			return nil, fmt.Errorf("error from Read, with %d records: %w", len(records), err)
		case len(records) == 0:
			return nil, errors.New("no records and no error from Read")
		}
		if err := o.hasColumns(); err != nil {
			return nil, err
		}
		batch := make([]decoded, len(records))
		// Couplet decodes only some records, so Decode cannot count on their order.
		for i, record := range slices.Backward(records) {
			if record.Line < 1 {
				return nil, fmt.Errorf("a record has Line %d; count from 1", record.Line)
			}
			batch[i].raw = string(record.Raw)
			if err := set.Decode(record, cells); err != nil {
				return nil, fmt.Errorf("error from Decode at line %d: %w", record.Line, err)
			}
			o.keep(&batch[i], cells)
		}
		all = append(all, batch...)
	}
}

func (o opening) keep(into *decoded, cells []source.Cell) {
	copies := make([]cell, len(cells))
	for i, c := range cells {
		if copies[i].kind = c.Kind; c.Kind == source.Value {
			copies[i].text = string(c.Text)
		}
		into.whole += fmt.Sprintf("%d%q ", c.Kind, copies[i].text)
	}
	into.id, into.name, into.note = copies[o.place("id")], copies[o.place("name")], copies[o.place("note")]
}

func (e *extraction) byID() map[string]decoded {
	index := map[string]decoded{}
	for _, record := range e.records {
		index[record.id.text] = record
	}
	return index
}

// compare checks that an extraction has each of the rows once, and nothing else.
func (f Fixture) compare(got *extraction, want []Row) error {
	if len(got.records) != len(want) {
		return fmt.Errorf("got %d records, want %d", len(got.records), len(want))
	}
	return f.includes(got, want)
}

func (f Fixture) includes(got *extraction, want []Row) error {
	index := got.byID()
	for _, row := range want {
		record, ok := index[strconv.FormatInt(row.ID, 10)]
		if !ok {
			return fmt.Errorf("row %d is missing", row.ID)
		}
		if name := (cell{text: row.Name}); record.name != name {
			return fmt.Errorf("row %d: name is %v, want %v", row.ID, record.name, name)
		}
		if note := f.cellOf(row.Note); record.note != note {
			return fmt.Errorf("row %d: note is %v, want %v", row.ID, record.note, note)
		}
	}
	return nil
}

func (f Fixture) cellOf(text *string) cell {
	switch {
	case f.Blanks && (text == nil || *text == ""):
		return cell{kind: source.Blank}
	case text == nil:
		return cell{kind: source.Null}
	}
	return cell{text: *text}
}
