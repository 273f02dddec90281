package record

import (
	"encoding/binary"

	"github.com/couplet-db/couplet/source"
)

// A packed row is a series of cells, each a varint and then its bytes. The varint is 0 for NULL,
// and otherwise one more than six times the length, plus what the bytes are.
const (
	isValue = iota
	isNumber
	isFault
	isBlank
	isInvalid
	isWithNUL
	sorts
)

func appendCell[T string | []byte](row []byte, sort uint64, text T) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))*sorts+sort+1), text...)
}

// AppendNull packs a cell that has no value.
func AppendNull(row []byte) []byte { return append(row, 0) }

// AppendValue packs a value.
func AppendValue(row, value []byte) []byte { return appendCell(row, isValue, value) }

// AppendNumber packs a value that its column's type does not show to be a number.
func AppendNumber(row, value []byte) []byte { return appendCell(row, isNumber, value) }

// AppendCell packs a cell of any kind.
func AppendCell(row []byte, cell source.Cell) []byte {
	switch {
	case cell.Kind == source.Null:
		return AppendNull(row)
	case cell.Kind == source.Blank:
		return appendCell(row, isBlank, "")
	case cell.Kind == source.Invalid:
		return appendCell(row, isInvalid, cell.Text)
	case cell.Kind == source.WithNUL:
		return appendCell(row, isWithNUL, cell.Text)
	case cell.Number:
		return AppendNumber(row, cell.Text)
	}
	return AppendValue(row, cell.Text)
}

// AppendFault packs the reason why a cell cannot be read, for Decode to report.
func AppendFault(row []byte, reason string) []byte { return appendCell(row, isFault, reason) }

// Cut unpacks the first cell of a row. Cells past the end are NULL.
func Cut(row []byte) (cell source.Cell, faulty bool, rest []byte) {
	tag, n := binary.Uvarint(row)
	if tag == 0 {
		return source.Cell{Kind: source.Null}, false, row[n:]
	}
	end, sort := n+int((tag-1)/sorts), (tag-1)%sorts //nolint:gosec // A length that this package wrote.
	kind := [sorts]source.CellKind{isBlank: source.Blank, isInvalid: source.Invalid, isWithNUL: source.WithNUL}[sort]
	return source.Cell{Text: row[n:end:end], Kind: kind, Number: sort == isNumber}, sort == isFault, row[end:]
}

// Batch is some records and the memory that holds them.
type Batch struct {
	Data    []byte
	Records []source.Record
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Data, b.Records = b.Data[:0], b.Records[:0] }

// Add makes a record of the data from start on.
func (b *Batch) Add(start int, line int64) {
	b.Records = append(b.Records, source.Record{Raw: b.Data[start:len(b.Data):len(b.Data)], Line: line})
}

// Full tells whether the batch should be handed on.
func (b *Batch) Full() bool { return len(b.Data) >= BatchBytes || len(b.Records) >= BatchRows }
