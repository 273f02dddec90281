package load

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/load/fingerprint"
	"github.com/couplet-db/couplet/source"
)

// A reader works through one record set.
type reader struct {
	*encoder
	set   source.RecordSet
	cells []source.Cell
	// hashes and numbers have an element for each record in hand. A number is 0 if the table has the record.
	hashes  []fingerprint.Hash
	numbers []int64
	backlog backlog
	// spooled is room for what goes to the spool.
	spooled []byte
}

func (r *reader) readAll(ctx, reading context.Context) error {
	// Rows that are already encoded may be bad too, so they are sent whatever ends the reading.
	defer r.flush()
	take := r.encodeNew
	if r.fingerprints != nil && !r.oneSlice() {
		take = r.encodeBySlice
	}
	for reading.Err() == nil {
		records, err := r.set.Read()
		if errors.Is(err, io.EOF) || r.badRows.full.Load() {
			return r.clearBacklog(ctx)
		}
		if err == nil {
			err = r.hashAndCount(records)
		}
		if err == nil && r.spool != nil {
			err = r.spoolRecords(records)
		}
		if err == nil {
			err = take(ctx, records)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hashAndCount hashes and counts records.
func (r *reader) hashAndCount(records []source.Record) error {
	var size int
	var sum uint64
	r.hashes = r.hashes[:0]
	for _, record := range records {
		hash := fingerprint.Of(record.Raw, uint64(r.state.Seed))
		r.hashes, size, sum = append(r.hashes, hash), size+len(record.Raw), sum+hash.Lo
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rows == 0 && len(records) > 0 {
		r.firstLine = records[0].Line
	}
	r.bytes, r.rows, r.sum = r.bytes+int64(size), r.rows+int64(len(records)), r.sum+sum
	if n := len(records); n > 0 && records[n-1].Unterminated {
		r.unterminated = true
	}
	if r.rows > MaxRows {
		return dataErrorf(failure.Unreadable, r.layout, " has more than %d rows, the most that one delivery may have; divide it, and load the parts with scope or append", MaxRows)
	}
	if r.Progress != nil {
		r.Progress(r.bytes, r.rows)
	}
	return nil
}

// encodeNew encodes the records that the table lacks, where they are all in one slice or in none.
func (r *reader) encodeNew(ctx context.Context, records []source.Record) error {
	r.numbers = r.numbers[:0]
	r.mu.Lock()
	for i, record := range records {
		if r.fingerprints == nil {
			r.numbers = append(r.numbers, r.number(record.Line))
			continue
		}
		if i%fingerprint.WarmSize == 0 {
			r.fingerprints.onlySlice.Warm(r.hashes[i:])
		}
		r.numbers = append(r.numbers, r.claimOrNumber(r.fingerprints.onlySlice, r.hashes[i], record.Line))
	}
	r.mu.Unlock()

	for i, record := range records {
		if r.numbers[i] == 0 {
			continue
		}
		good, err := r.decode(record, r.numbers[i])
		if good {
			err = r.encode(ctx, r.cells, r.numbers[i], record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// number gives out the next row number.
func (p *pass) number(line int64) int64 {
	p.lines = append(p.lines, uint32(min(line, math.MaxUint32)))
	return p.lastOldRow + int64(len(p.lines))
}

// claimOrNumber returns 0 if the slice has a row for the record, and otherwise adds one.
func (p *pass) claimOrNumber(s *slice, hash fingerprint.Hash, line int64) int64 {
	if s.Claim(hash, line) {
		return 0
	}
	number := p.number(line)
	s.Add(hash, number)
	return number
}

// decode fills the reader's cells. A record that is not good has been added to the bad rows.
func (r *reader) decode(record source.Record, number int64) (good bool, err error) {
	if err = r.set.Decode(record, r.cells); err == nil {
		return true, nil
	}
	if fault, ok := errors.AsType[*source.RecordError](err); ok {
		if !r.rawIsText() { // Again, so that no cell is left from the record before.
			clear(r.cells)
			_ = r.set.Decode(record, r.cells)
			record.Raw = []byte(r.readable(nil, r.cells))
		}
		r.reject(record, nil, BadRow{Column: fault.Column, Reason: fault.Reason, number: number})
		return false, nil
	}
	return false, err
}
