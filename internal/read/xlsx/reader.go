// Package xlsx reads a worksheet as a stream. Only the workbook's shared strings are kept in memory.
//
// A raw record is the row's values as text, so it does not change when Excel renumbers its strings
// and styles, as it does on each save.
package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/couplet-db/couplet/internal/read/delimited"
	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/internal/read/unpack"
	"github.com/couplet-db/couplet/source"
)

// Reader is the [source.RecordSet] of one sheet.
type Reader struct {
	record.Feed
	sheet *sheet
	grid  *delimited.Grid
	// top holds the records that were read in search of the header.
	top []source.Record
}

// NewReader reads the top of the named sheet, or of the only one that has values.
func NewReader(archive *unpack.Archive, name string, opts delimited.Options) (*Reader, error) {
	w, err := openWorkbook(archive)
	if err != nil {
		return nil, err
	}
	part, err := w.choose(name)
	if err != nil {
		return nil, err
	}
	r := &Reader{grid: &delimited.Grid{}}
	if r.sheet, err = w.openSheet(part); err != nil {
		return nil, err
	}
	if err := r.readHeader(opts); err != nil {
		return nil, errors.Join(err, r.sheet.Close())
	}
	r.Feed = record.NewFeed(r.add)
	return r, nil
}

func (r *Reader) readHeader(opts delimited.Options) (err error) {
	var rows []delimited.GridRow
	for size := 0; len(rows) < delimited.GridSample && size < record.MaxSize; {
		raw, err := r.sheet.appendRow(nil)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		row := delimited.GridRow{Line: r.sheet.line}
		if row.Line <= int64(opts.Skip) {
			continue
		}
		r.top, size = append(r.top, source.Record{Raw: raw, Line: row.Line}), size+len(raw)
		for len(raw) > 0 {
			cell, _, rest := record.Cut(raw)
			row.Cells, raw = append(row.Cells, cell.Text), rest
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil
	}
	if r.grid, err = delimited.NewGrid(rows, opts); err != nil {
		return err
	}
	if !opts.NoHeader {
		header := r.top[r.grid.First-1]
		if _, reason := unpackRow(header.Raw, make([]source.Cell, len(r.grid.Names))); reason != "" {
			return record.HeaderError(header.Line, "in the header, %s", reason)
		}
	}
	r.top = r.top[r.grid.First:]
	return nil
}

func (r *Reader) add(b *record.Batch) (err error) {
	if len(r.top) > 0 {
		b.Records, r.top = append(b.Records, r.top...), nil
		return nil
	}
	start := len(b.Data)
	if b.Data, err = r.sheet.appendRow(b.Data); err == nil {
		b.Add(start, r.sheet.line)
	}
	return err
}

// Layout gives the columns and the dialect. Cells have types, but columns do not.
func (r *Reader) Layout() source.Layout {
	return source.Layout{Columns: record.Untyped(r.grid.Names), Dialect: fmt.Sprintf("xlsx columns=%q", r.grid.Names)}
}

// Decode implements [source.RecordSet].
func (r *Reader) Decode(row source.Record, cells []source.Cell) error {
	cells = cells[:len(r.grid.Names)]
	switch at, reason := unpackRow(row.Raw, cells); {
	case reason != "":
		return &source.RecordError{Column: r.grid.Names[at], Reason: reason}
	case at == len(cells):
		return r.grid.Overflow()
	}
	return r.grid.Check(cells, row.Line)
}

// unpackRow fills cells. It returns the index of a faulty cell and the reason, or len(cells) if a
// value lies past them, or else -1.
func unpackRow(raw []byte, cells []source.Cell) (at int, reason string) {
	for i := range cells {
		var faulty bool
		if cells[i], faulty, raw = record.Cut(raw); faulty {
			return i, string(cells[i].Text)
		} else if bytes.IndexByte(cells[i].Text, 0) >= 0 {
			return i, record.NUL
		}
	}
	for len(raw) > 0 {
		var cell source.Cell
		if cell, _, raw = record.Cut(raw); len(bytes.TrimSpace(cell.Text)) > 0 {
			return len(cells), ""
		}
	}
	return -1, ""
}

// Close ends the reading.
func (r *Reader) Close() error { return errors.Join(r.Feed.Close(), r.sheet.Close()) }
