package load

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/couplet-db/couplet/internal/read/tempfile"
	"github.com/couplet-db/couplet/source"
)

// A spool is a temporary file with the text of each record, after its line and its length.
type spool struct {
	mu   sync.Mutex
	file *tempfile.File
}

func newSpool() (*spool, error) {
	file, err := tempfile.New()
	if err != nil {
		return nil, fmt.Errorf("keeping the records for the list of bad rows: %w", err)
	}
	return &spool{file: file}, nil
}

func (s *spool) close() {
	if s != nil {
		_ = s.file.Close() // Nothing is lost with a temporary file.
	}
}

// Close frees what Options.KeepRecords has kept.
func (r *Result) Close() { r.pass.spool.close() }

// spoolRecords adds records to the spool.
func (r *reader) spoolRecords(records []source.Record) error {
	r.spooled = r.spooled[:0]
	isText := r.rawIsText()
	for _, record := range records {
		text := record.Raw
		if !isText {
			if r.set.Decode(record, r.cells) != nil {
				continue // It is a bad row that keeps its own record.
			}
			text = []byte(r.readable(nil, r.cells))
		}
		r.spooled = packRecord(binary.AppendUvarint(r.spooled, uint64(record.Line)), text, nil)
	}
	r.spool.mu.Lock()
	defer r.spool.mu.Unlock()
	if _, err := r.spool.file.Write(r.spooled); err != nil {
		return fmt.Errorf("keeping the records for the list of bad rows: %w", err)
	}
	return nil
}

// scan passes to found the packed records of the lines that are wanted.
func (s *spool) scan(wanted map[int64]bool, found func(line int64, record []byte)) error {
	in := bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for {
		line, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return err
		}
		text := make([]byte, size)
		if _, err := io.ReadFull(in, text); err != nil {
			return err
		}
		if wanted[int64(line)] {
			found(int64(line), packRecord(nil, text, nil))
		}
	}
}
