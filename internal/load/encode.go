package load

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/strategy"
	"github.com/couplet-db/couplet/source"
)

// copyInChunks is the bytes above which rows are sent: enough to hide a round trip, and few enough to bisect.
var copyInChunks = strategy.Threshold{Name: "copy_in_chunks", Size: 4 << 20}

// A chunk is the rows of one COPY.
type chunk struct {
	form values.Form
	data []byte
	rows []chunkRow
	// originals has the cells that the server may refuse, as delivered, each after its length.
	originals []byte
	// records has the rows' packed records, if they may be set aside.
	records []byte
}

func (b *chunk) keepsOriginal(c *column) bool { return b.form == values.Text || c.codec.Refusable }

// A chunkRow says where a row starts in its chunk.
type chunkRow struct {
	line, number      int64
	data, originals   int
	record, recordEnd int
}

// An encoder turns one record set's rows into chunks. A chunk is binary until a cell has no such form.
// That cell starts a chunk of text, so that a row is encoded twice at most once in a chunk.
type encoder struct {
	*pass
	fields     []field
	chunk      *chunk
	full, free chan *chunk
	// unescaped is room for a value that needs escapes.
	unescaped []byte
	// asText is room for a value's text form.
	asText []byte
}

type field struct {
	*column
	// blankIsEmpty is set where a source.Blank cannot be NULL.
	blankIsEmpty bool
	// fixed is the scope's constant, and agrees has the source's spellings that were compared with it.
	fixed  source.Cell
	agrees map[string]bool
	limits limits
	// noted has the traits found so far, and points counts the decimal points among them.
	noted  []values.Trait
	points int
	// inspected is set if every value may show a new trait, and isNumber if only one with a currency may.
	inspected, isNumber bool
	identifies, unused  bool
}

func newEncoder(p *pass, full, free chan *chunk) *encoder {
	e := &encoder{pass: p, full: full, free: free, chunk: &chunk{form: values.Binary}}
	for _, c := range p.sentColumns() {
		f := field{column: c, blankIsEmpty: p.blankIsEmpty(c), limits: p.limitsOf(c)}
		f.isNumber, f.identifies, f.unused = values.IsNumber(c.typ), p.identifies(c), !p.uses(c)
		// An integer has no mark to infer: it refuses 1.000 by itself.
		f.inspected = c.codec.InfersOrder || c.codec.InfersMark && !slices.Contains(exactKinds[:3], c.typ.Builtin)
		if c.lacking() {
			f.fixed.Kind = source.Null
		}
		if p.table.Config.DeletedWhen != "" {
			f.limits.required = nil // left to rejectEmpty
		}
		if c.constant != nil {
			f.fixed, f.agrees = source.Cell{Text: []byte(*c.constant)}, map[string]bool{*c.constant: true}
		}
		e.fields = append(e.fields, f)
	}
	return e
}

func (p *pass) blankIsEmpty(c *column) bool {
	return c.codec.Textual && !c.inScope && !c.inKey && (p.NotNull[c.name] || p.existing(c) != nil && p.existing(c).NotNull)
}

// encode adds a row to the chunk, or else to the bad rows.
func (e *encoder) encode(ctx context.Context, cells []source.Cell, number int64, record source.Record) error {
	line := record.Line
	for i := range e.fields {
		if f := &e.fields[i]; f.agrees != nil && f.cell >= 0 {
			if e.badRows.full.Load() {
				return nil // each wrong value costs a round trip
			}
			reason, err := e.checkConstant(ctx, f, cells[f.cell])
			if err != nil {
				return err
			}
			if reason != "" {
				e.reject(record, cells, BadRow{Column: f.header, Reason: reason, number: number})
				return nil
			}
		}
	}
	at, err := e.appendRow(cells, number, record)
	if err != nil && errors.Is(err, values.ErrTextOnly) {
		e.flush()
		e.chunk.form = values.Text
		at, err = e.appendRow(cells, number, record)
	}
	if err == nil {
		if copyInChunks.Exceeded(ctx, int64(len(e.chunk.data))) {
			e.flush()
		}
		return nil
	}
	reason := err.Error()
	if _, empty := errors.AsType[emptyCell](err); !empty {
		reason = badValue(at.of(cells).Text, reason)
	}
	if cell := at.of(cells); at.codec.InfersMark && cell.Kind == source.Value {
		e.inspect(at, cell, 0, line)
	}
	reason += e.unitsAdvice(cells, line)
	e.reject(record, cells, BadRow{Column: at.header, Reason: reason, number: number})
	return nil
}

func (p *pass) reject(record source.Record, cells []source.Cell, bad BadRow) {
	if bad.Line, bad.Key = record.Line, p.keyOf(cells); record.Raw != nil {
		bad.record = packRecord(nil, record.Raw, cells)
	}
	p.badRows.add(bad)
}

// appendCell appends a cell's value to dst, or reports that it is NULL.
func (e *encoder) appendCell(dst []byte, f *field, cell *source.Cell, form values.Form) (out []byte, null bool, err error) {
	out, null = dst, cell.Kind == source.Null || cell.Kind == source.Blank && !f.blankIsEmpty
	if cell.Kind == source.Value {
		out, null, err = f.codecFor(cell).Append(dst, cell.Text, form)
		if f.identifies && values.MayBeRounded(cell.Text) {
			err = cmp.Or(f.codec.CheckIdentifier(cell.Text), err)
		}
	} else if cell.Kind > source.Blank {
		if cell, err = f.repair(cell); err != nil {
			return dst, false, err
		}
		return e.appendCell(dst, f, cell, form)
	}
	switch {
	case err != nil:
	case null && f.inScope:
		err = errNoScope
	case null && f.inKey:
		err = errNoKey
	case null:
		err = f.limits.required
	case f.limits.checks == nil:
	case form == values.Text || f.codec.Textual:
		err = f.limits.check(out[len(dst):])
	default:
		e.asText, _, _ = f.codecFor(cell).Append(e.asText[:0], cell.Text, values.Text)
		err = f.limits.check(e.asText)
	}
	return out, null, err
}

func (f *field) of(cells []source.Cell) *source.Cell {
	if f.constant != nil || f.cell < 0 {
		return &f.fixed
	}
	return &cells[f.cell]
}

// appendRow leaves the chunk as it was if it fails, and returns the field at fault.
func (e *encoder) appendRow(cells []source.Cell, number int64, record source.Record) (*field, error) {
	b := e.chunk
	data, originals := b.data, b.originals
	if b.form == values.Binary {
		data = binary.BigEndian.AppendUint16(data, uint16(len(e.copied)))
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
		var null bool
		var err error
		if data, null, err = e.appendCell(data, f, cell, b.form); err != nil {
			return f, err
		}
		if cell.Kind == source.Invalid {
			e.note(f, values.Trait(errorTrait+string(cell.Text)), nil, record.Line)
		} else if f.inspected && text != nil && f.points < maxPointRows || f.isNumber && !values.BareNumber(text) {
			e.inspect(f, cell, number, record.Line)
		}
		switch {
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
	row := chunkRow{line: record.Line, number: number, data: len(b.data), originals: len(b.originals), record: len(b.records)}
	if e.rejecting() {
		b.records = packRecord(b.records, record.Raw, cells)
	}
	row.recordEnd = len(b.records)
	b.rows, b.data, b.originals = append(b.rows, row), e.endRow(data, number, b.records[row.record:]), originals
	return nil, nil
}

// endRow appends the columns that are Couplet's own.
func (e *encoder) endRow(data []byte, number int64, record []byte) []byte {
	be := binary.BigEndian
	if e.chunk.form == values.Binary {
		if data = be.AppendUint64(be.AppendUint32(data, 8), uint64(number)); e.stagesRecords() {
			data = append(be.AppendUint32(data, uint32(len(record))), record...)
		}
		return data
	}
	if data = strconv.AppendInt(data, number, 10); e.stagesRecords() {
		data = hex.AppendEncode(append(data, "\t\\\\x"...), record)
	}
	return append(data, '\n')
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

// flush hands the chunk to the sender, and starts another.
func (e *encoder) flush() {
	if len(e.chunk.rows) == 0 {
		return
	}
	size := len(e.chunk.data)
	e.full <- e.chunk
	select {
	case b := <-e.free:
		e.chunk = &chunk{data: b.data[:0], rows: b.rows[:0], originals: b.originals[:0], records: b.records[:0]}
	default:
		e.chunk = &chunk{data: make([]byte, 0, size+size/16)}
	}
	e.chunk.form = values.Binary
}
