package dbrows

import (
	"math"
	"strconv"

	"github.com/couplet-db/couplet/internal/read/record"
)

// Class is what a cell's bytes are. It precedes each packed cell, for in SQLite it varies by row.
type Class byte

// The classes.
const (
	Text Class = iota
	Number
	Bytes
)

// AppendNull packs a cell that has no value.
func AppendNull(row []byte) []byte { return record.AppendNull(append(row, byte(Text))) }

// Append packs a value.
func Append(row []byte, class Class, value []byte) []byte {
	return record.AppendValue(append(row, byte(class)), value)
}

// AppendInt packs a whole number.
func AppendInt(row []byte, n int64) []byte {
	var digits [20]byte
	return Append(row, Number, strconv.AppendInt(digits[:0], n, 10))
}

// AppendFloat packs the fewest digits that read back as the same float of so many bits.
func AppendFloat(row []byte, f float64, bits int) []byte {
	if math.IsInf(f, 0) {
		return Append(row, Number, []byte(map[bool]string{true: "Infinity", false: "-Infinity"}[f > 0]))
	}
	// With no exponent, a whole number also suits an integer column.
	format := byte('f')
	if size := math.Abs(f); size >= 1e15 || size < 1e-4 && size > 0 {
		format = 'e'
	}
	var digits [32]byte
	return Append(row, Number, strconv.AppendFloat(digits[:0], f, format, -1, bits))
}

// First returns the text of a packed row's first cell, which is empty for NULL.
func First(row []byte) string {
	cell, _, _ := record.Cut(row[1:])
	return string(cell.Text)
}
