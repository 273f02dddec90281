package xlsx

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

const maxMerges = 4_000_000

// cellRange counts from 1, and includes its ends.
type cellRange struct{ top, bottom, left, right int32 }

// parseRange reads a reference such as A2:C7.
func parseRange(reference string) (r cellRange, ok bool) {
	corner := func(cell string) (row, column int32) {
		number, _ := strconv.ParseInt(strings.TrimLeftFunc(cell, func(r rune) bool { return r >= 'A' }), 10, 32) // Else 0, which is no row.
		return int32(number), int32(min(columnOf(cell, 0), maxWidth))                                            //nolint:gosec // Both fit.
	}
	first, last, _ := strings.Cut(strings.ReplaceAll(reference, "$", ""), ":")
	r.top, r.left = corner(first)
	r.bottom, r.right = corner(last)
	return r, 0 < r.top && r.top <= r.bottom && 0 < r.left && r.left <= r.right
}

// merge is a merged range and its value, packed.
type merge struct {
	cellRange
	value []byte
}

// merges follows a sheet's merged ranges down its rows. The work depends on the rows that have values, not on the size of a range.
type merges struct {
	// below has the ranges that start below the latest row, by row and column.
	below []cellRange
	// open has those that have a value and reach the latest row, by column.
	open []merge
}

func newMerges(ranges []cellRange) merges {
	ranges = slices.DeleteFunc(ranges, func(r cellRange) bool { return r.left > record.MaxColumns })
	slices.SortFunc(ranges, func(a, b cellRange) int { return cmp.Or(cmp.Compare(a.top, b.top), cmp.Compare(a.left, b.left)) })
	return merges{below: ranges}
}

// advance moves to a row, and returns the ranges in it. They are valid until the next call.
func (m *merges) advance(raw []byte, line int64) ([]merge, error) {
	m.open = slices.DeleteFunc(m.open, func(o merge) bool { return int64(o.bottom) < line })
	var cell []byte
	for column := int32(0); len(m.below) > 0 && int64(m.below[0].top) <= line; m.below = m.below[1:] {
		next := m.below[0]
		if int64(next.top) < line {
			continue // Its first row is blank.
		}
		for ; column < next.left; column++ {
			cell, raw = cutPacked(raw)
		}
		// Ranges overlap only in a workbook that Excel would repair. The first one counts.
		at, _ := slices.BinarySearchFunc(m.open, next.left, func(o merge, left int32) int { return cmp.Compare(o.right, left) })
		if cell != nil && (at == len(m.open) || m.open[at].left > next.right) {
			m.open = slices.Insert(m.open, at, merge{next, bytes.Clone(cell)})
		}
	}
	size := 0
	for _, o := range m.open {
		size += len(o.value)
	}
	if size > record.MaxSize {
		return nil, errTooLong
	}
	return m.open, nil
}

// cutPacked splits off the first cell of a packed row. It is nil if it is NULL.
func cutPacked(raw []byte) (packed, rest []byte) {
	cell, _, rest := record.Cut(raw)
	if cell.Kind == source.Null {
		return nil, rest
	}
	return raw[:len(raw)-len(rest)], rest
}

// row is a packed row that is not blank, and the merged ranges in it.
type row struct {
	raw    []byte
	line   int64
	merged []merge
}

// appendFilled packs the row with each range's value in those of its cells that are empty, up to width.
// Without across, it fills only the first column of a range. It stops once the row is past [record.MaxSize].
func (r row) appendFilled(data []byte, width int, across bool) []byte {
	raw, column, start := r.raw, 1, len(data)
	for _, m := range r.merged {
		last := int(m.left)
		if across {
			last = min(int(m.right), width)
		}
		for ; int(m.left) <= width && column <= last && len(data)-start <= record.MaxSize; column++ {
			var cell []byte
			switch cell, raw = cutPacked(raw); {
			case cell != nil:
				data = append(data, cell...)
			case column >= int(m.left):
				data = append(data, m.value...)
			default:
				data = record.AppendNull(data)
			}
		}
	}
	return append(data, raw...)
}
