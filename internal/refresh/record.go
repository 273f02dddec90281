package refresh

import (
	"encoding/binary"

	"github.com/couplet-db/couplet/source"
)

// recordColumn holds the packed record of a staged row, for as long as the stream table may yet refuse it.
const recordColumn = "_couplet_record"

// rejecting reports whether bad rows may be set aside, for which their records must be kept.
func (t *Table) rejecting() bool { return t.stream.Config.MaxRejects > 0 }

func (t *Table) stagesRecords() bool { return t.rejecting() && t.staged() }

// packRecord appends a record's raw bytes and its cells, of which there are none if it could not be split.
func packRecord(dst, raw []byte, cells []source.Cell) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(raw))), raw...)
	for _, cell := range cells {
		dst = append(binary.AppendUvarint(append(dst, byte(cell.Kind)), uint64(len(cell.Text))), cell.Text...)
	}
	return dst
}

func unpackRecord(packed []byte) (raw []byte, cells []source.Cell) {
	next := func() (text []byte) {
		size, n := binary.Uvarint(packed)
		text, packed = packed[n:][:size], packed[n:][size:]
		return text
	}
	for raw = next(); len(packed) > 0; {
		kind := source.CellKind(packed[0])
		packed = packed[1:]
		cells = append(cells, source.Cell{Kind: kind, Text: next()})
	}
	return raw, cells
}
