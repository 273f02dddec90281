package fingerprint

import (
	"encoding/binary"
	"errors"
)

// segmentRows keeps a segment near a megabyte, so that neither end needs a large buffer for it.
const segmentRows = 1 << 16

const hashSize = 16

// ErrCorrupt is returned for segments that a Set cannot have written.
var ErrCorrupt = errors.New("the stored fingerprints are damaged")

// A Segment is one stored step in a set's history.
type Segment struct {
	// Hashes and Rows are those of the rows added, in the same order.
	Hashes, Rows []byte
	// Removed holds rows of earlier segments.
	Removed []byte
}

// A rowList packs ascending row numbers as the differences between them, mostly a byte each.
type rowList struct {
	packed []byte
	last   int64
}

func (l *rowList) add(row int64) {
	l.packed = binary.AppendUvarint(l.packed, uint64(row-l.last))
	l.last = row
}

// next removes the first row of the list. It fails if there is none, or none above the one before.
func (l *rowList) next() bool {
	step, size := binary.Uvarint(l.packed)
	if size <= 0 || l.last+int64(step) <= l.last {
		return false
	}
	l.packed, l.last = l.packed[size:], l.last+int64(step)
	return true
}

// A builder packs one segment's added rows.
type builder struct {
	hashes []byte
	rows   rowList
}

func (b *builder) add(hash Hash, row int64) {
	b.hashes = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b.hashes, hash.Hi), hash.Lo)
	b.rows.add(row)
}

func readHash(packed []byte) Hash {
	return Hash{Hi: binary.LittleEndian.Uint64(packed), Lo: binary.LittleEndian.Uint64(packed[8:])}
}

func (b *builder) full() bool { return len(b.hashes) == segmentRows*hashSize }

func (b *builder) segment() Segment { return Segment{Hashes: b.hashes, Rows: b.rows.packed} }
