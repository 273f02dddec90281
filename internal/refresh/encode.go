package refresh

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/couplet-db/couplet/internal/values"
	"github.com/couplet-db/couplet/source"
)

// batchBytes is where a batch is sent: large enough to hide a round trip, small enough to bisect.
const batchBytes = 4 << 20

// A batch is the rows of one COPY.
type batch struct {
	form values.Form
	data []byte
	rows []batchRow
	// originals has the cells that the server may refuse, as delivered, each after its length.
	originals []byte
}

func (b *batch) keepsOriginal(c *column) bool { return b.form == values.Text || c.codec.Refusable }

// A batchRow says where a row starts in its batch.
type batchRow struct {
	line            int64
	data, originals int
}

// An encoder turns one record set's rows into batches. A batch is binary until a cell has no such form.
// That cell starts a batch of text, so that a row is encoded twice at most once in a batch.
type encoder struct {
	*load
	fields      []field
	batch       *batch
	full, spare chan *batch
	// unescaped is room for a value that needs escapes.
	unescaped []byte
}

type field struct {
	*column
	// blankIsEmpty is set where a source.Blank cannot be NULL.
	blankIsEmpty bool
	// fixed is the scope's constant, and agrees has the source's spellings that were compared with it.
	fixed  source.Cell
	agrees map[string]bool
}

func newEncoder(l *load, full, spare chan *batch) *encoder {
	e := &encoder{load: l, full: full, spare: spare, batch: &batch{form: values.Binary}}
	for _, c := range l.columns {
		f := field{column: c, blankIsEmpty: l.blankIsEmpty(c)}
		if c.constant != nil {
			f.fixed, f.agrees = source.Cell{Text: []byte(*c.constant)}, map[string]bool{*c.constant: true}
		}
		e.fields = append(e.fields, f)
	}
	return e
}

func (l *load) blankIsEmpty(c *column) bool {
	return c.codec.Textual && !c.inScope && (l.NotNull[c.name] || l.existing(c).NotNull)
}

// encode adds a row to the batch, or else to the faults.
func (e *encoder) encode(ctx context.Context, cells []source.Cell, number, line int64) error {
	for i := range e.fields {
		if f := &e.fields[i]; f.agrees != nil && f.cell >= 0 {
			if e.faults.settled(line) {
				return nil // each wrong value costs a round trip
			}
			reason, err := e.checkConstant(ctx, f, cells[f.cell])
			if err != nil {
				return err
			}
			if reason != "" {
				e.faults.add(BadRow{Line: line, Column: f.header, Reason: reason})
				return nil
			}
		}
	}
	at, err := e.appendRow(cells, number, line)
	if err != nil && errors.Is(err, values.ErrTextOnly) {
		e.flush()
		e.batch.form = values.Text
		at, err = e.appendRow(cells, number, line)
	}
	switch {
	case err == nil:
		if len(e.batch.data) >= batchBytes {
			e.flush()
		}
	case errors.Is(err, errNoScope):
		e.faults.add(BadRow{Line: line, Column: at.header, Reason: err.Error()})
	default:
		e.faults.add(BadRow{Line: line, Column: at.header, Reason: badValue(at.of(cells).Text, err.Error())})
	}
	return nil
}

func (f *field) of(cells []source.Cell) *source.Cell {
	if f.constant != nil {
		return &f.fixed
	}
	return &cells[f.cell]
}

// appendRow leaves the batch as it was if it fails, and returns the field at fault.
func (e *encoder) appendRow(cells []source.Cell, number, line int64) (*field, error) {
	b := e.batch
	data, originals := b.data, b.originals
	if b.form == values.Binary {
		data = binary.BigEndian.AppendUint16(data, uint16(len(e.fields)+1))
	}
	for i := range e.fields {
		f := &e.fields[i]
		cell := f.of(cells)
		text := cell.Text
		if cell.Kind != source.Value {
			text = nil
		}
		if b.keepsOriginal(f.column) {
			shown := text[:min(len(text), 2*maxShown)]
			originals = append(append(originals, byte(len(shown))), shown...)
		}
		if b.form == values.Binary {
			data = append(data, 0, 0, 0, 0)
		}
		start := len(data)
		null := cell.Kind == source.Null || cell.Kind == source.Blank && !f.blankIsEmpty
		if !null {
			var err error
			if data, null, err = f.codec.Append(data, text, b.form); err != nil {
				return f, err
			}
		}
		switch {
		case null && f.inScope:
			return f, errNoScope
		case null && b.form == values.Binary:
			binary.BigEndian.PutUint32(data[start-4:], math.MaxUint32)
		case b.form == values.Binary:
			binary.BigEndian.PutUint32(data[start-4:], uint32(len(data)-start))
		case null:
			data = append(data, "\\N\t"...)
		default:
			data = append(e.escape(data, start), '\t')
		}
	}
	if b.form == values.Binary {
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(data, 8), uint64(number))
	} else {
		data = append(strconv.AppendInt(data, number, 10), '\n')
	}
	b.rows = append(b.rows, batchRow{line: line, data: len(b.data), originals: len(b.originals)})
	b.data, b.originals = data, originals
	return nil, nil
}

// escapes gives the letter that stands for a byte after a backslash in COPY's text.
var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// escape rewrites data from start as COPY's text.
func (e *encoder) escape(data []byte, start int) []byte {
	first := slices.IndexFunc(data[start:], func(c byte) bool { return escapes[c] != 0 })
	if first < 0 {
		return data
	}
	e.unescaped = append(e.unescaped[:0], data[start+first:]...)
	data = data[:start+first]
	for _, c := range e.unescaped {
		if escapes[c] != 0 {
			data, c = append(data, '\\'), escapes[c]
		}
		data = append(data, c)
	}
	return data
}

// flush hands the batch to the sender, and starts another.
func (e *encoder) flush() {
	if len(e.batch.rows) == 0 {
		return
	}
	size := len(e.batch.data)
	e.full <- e.batch
	select {
	case b := <-e.spare:
		e.batch = &batch{data: b.data[:0], rows: b.rows[:0], originals: b.originals[:0]}
	default:
		e.batch = &batch{data: make([]byte, 0, size+size/16)}
	}
	e.batch.form = values.Binary
}
