package scaffold

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/couplet-db/couplet/internal/read/tempfile"
)

const (
	nullHash  = 0
	blockRows = 1024
	runSize   = blockRows * 8
	// passRows keys are in memory at a time. A longer source takes a pass for each share of the keys.
	passRows = 1 << 20
)

// hashes keeps a hash of every cell in a temporary file, so that any set of columns can be tried as a key after one reading.
// The file is a series of blocks. Each has a run of values for each column, and then one of line numbers.
type hashes struct {
	file    *tempfile.File
	columns int
	rows    int64
	block   []byte
}

func newHashes(columns int) (*hashes, error) {
	file, err := tempfile.New()
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a directory with room", err)
	}
	return &hashes{file: file, columns: columns, block: make([]byte, (columns+1)*runSize)}, nil
}

func (h *hashes) close() {
	if h == nil {
		return
	}
	_ = h.file.Close()
}

func (h *hashes) add(line int64, sums []uint64) error {
	at := int(h.rows%blockRows) * 8
	for i, sum := range sums {
		binary.LittleEndian.PutUint64(h.block[i*runSize+at:], sum)
	}
	binary.LittleEndian.PutUint64(h.block[h.columns*runSize+at:], uint64(line))
	if h.rows++; h.rows%blockRows > 0 {
		return nil
	}
	return h.flush()
}

// flush writes the block, whose unused part is never read.
func (h *hashes) flush() error {
	_, err := h.file.Write(h.block)
	return err
}

// scan calls visit for each row with a hash of each group of columns, until it returns false. It leaves out rows with a NULL in key.
func (h *hashes) scan(ctx context.Context, key, rest []int, visit func(key, rest uint64, line int64) bool) error {
	run := make([]byte, runSize)
	for first := int64(0); first < h.rows; first += blockRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		var sums [3][blockRows]uint64
		var null [blockRows]bool
		for group, columns := range [][]int{key, rest, {h.columns}} {
			for _, column := range columns {
				if _, err := h.file.ReadAt(run, first/blockRows*int64(len(h.block))+int64(column)*runSize); err != nil {
					return err
				}
				for i := range blockRows {
					value := binary.LittleEndian.Uint64(run[i*8:])
					null[i] = null[i] || group == 0 && value == nullHash
					sums[group][i] = combine(sums[group][i], value)
				}
			}
		}
		for i := range min(blockRows, h.rows-first) {
			if !null[i] && !visit(sums[0][i], sums[1][i], int64(sums[2][i])) {
				return nil
			}
		}
	}
	return nil
}

// combine adds a hash to a sequence of them.
func combine(sum, next uint64) uint64 { return bits.RotateLeft64(sum*0x9e3779b97f4a7c15, 29) + next }

// keyCheck says how well some columns tell rows apart.
type keyCheck struct {
	// duplicateLines has the lines of two rows with one key that differ elsewhere, or zeros.
	duplicateLines [2]int64
	// repeats counts the rows that have an earlier row's key and do not differ elsewhere. repeatLines has the first such pair.
	repeats     int64
	repeatLines [2]int64
}

func (v keyCheck) isKey() bool { return v.duplicateLines == [2]int64{} }

func (h *hashes) try(ctx context.Context, key, rest []int) (v keyCheck, err error) {
	type row struct {
		rest uint64
		line int64
	}
	passes, seen := uint64(h.rows/passRows+1), map[uint64]row{}
	for pass := uint64(0); pass < passes && v.isKey() && err == nil; pass++ {
		clear(seen)
		err = h.scan(ctx, key, rest, func(key, rest uint64, line int64) bool {
			if key%passes != pass {
				return true
			}
			switch first, taken := seen[key]; {
			case !taken:
				seen[key] = row{rest, line}
			case first.rest == rest:
				if v.repeats++; v.repeats == 1 {
					v.repeatLines = [2]int64{first.line, line}
				}
			default:
				v.duplicateLines = [2]int64{first.line, line}
			}
			return v.isKey()
		})
	}
	return v, err
}
