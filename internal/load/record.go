package load

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/source"
)

// recordColumn holds the packed record of a staged row, for as long as the stream table may yet refuse it.
const recordColumn = "_couplet_record"

// rejecting reports whether bad rows may be set aside, for which their records must be kept.
func (l *Loader) rejecting() bool { return l.table.Config.MaxRejects > 0 }

func (l *Loader) stagesRecords() bool { return l.rejecting() && l.staged() }

// packRecord appends a record's raw bytes and its cells, of which there are none if it could not be split.
func packRecord(dst, raw []byte, cells []source.Cell) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(raw))), raw...)
	for _, cell := range cells {
		dst = append(binary.AppendUvarint(append(dst, kindOf(cell)), uint64(len(cell.Text))), cell.Text...)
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
		kind, number := source.CellKind(packed[0]&^numberBit), packed[0]&numberBit != 0
		packed = packed[1:]
		cells = append(cells, source.Cell{Kind: kind, Number: number, Text: next()})
	}
	return raw, cells
}

const numberBit = 0x80

func kindOf(cell source.Cell) byte {
	if cell.Number {
		return byte(cell.Kind) | numberBit
	}
	return byte(cell.Kind)
}

// rawIsText reports whether records are as a person wrote them. Those of any other source are packed.
func (l *Loader) rawIsText() bool {
	return strings.HasPrefix(l.layout.Dialect, "delimited ") || strings.HasPrefix(l.layout.Dialect, "json ")
}

// readable is a record as a person can read it. A packed one is shown as its cells.
func (l *Loader) readable(raw []byte, cells []source.Cell) string {
	if cells == nil || l.rawIsText() {
		return string(raw)
	}
	if !slices.ContainsFunc(cells, func(c source.Cell) bool { return len(c.Text) > 0 }) {
		return ""
	}
	return strings.Join(each(cells, func(c source.Cell) string {
		if bytes.ContainsAny(c.Text, `,"`) {
			return `"` + strings.ReplaceAll(string(c.Text), `"`, `""`) + `"`
		}
		return string(c.Text)
	}), ", ")
}

// rawText is a packed record as text that can be stored.
func (l *Loader) rawText(record []byte) string { return storable(l.readable(unpackRecord(record))) }
