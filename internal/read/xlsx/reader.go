// Package xlsx reads a worksheet as a stream. Only styles, merged ranges and some shared strings are kept in memory.
//
// A raw record is the row's values as text, so it does not change when Excel renumbers its strings
// and styles, as it does on each save.
package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/read/delimited"
	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// Reader is the [source.RecordSet] of one sheet.
type Reader struct {
	record.Feed
	sheet  *sheet
	grid   *delimited.Grid
	merges merges
	// top holds the rows that were read in search of the header.
	top    []row
	latest row
	// repeated counts the bytes that merged cells have added.
	repeated int64
}

// NewReader reads the top of the named sheet, or of the only one that has values.
func NewReader(file *File, name string, opts delimited.Options) (*Reader, error) {
	w, err := openWorkbook(file)
	if err != nil {
		return nil, err
	}
	part, err := w.choose(name)
	if err != nil {
		return nil, err
	}
	found, err := w.scan(part)
	if err != nil {
		return nil, err
	}
	r := &Reader{grid: &delimited.Grid{}, merges: newMerges(found.merged)}
	if r.sheet, err = w.openSheet(part); err != nil {
		return nil, err
	}
	r.sheet.formulas.calculated = found.calculated
	if err := r.readHeader(opts); err != nil {
		return nil, errors.Join(err, r.sheet.Close())
	}
	r.Feed = record.NewFeed(r.add)
	return r, nil
}

func (r *Reader) readHeader(opts delimited.Options) (err error) {
	var rows []delimited.GridRow
	for size := 0; len(rows) < delimited.GridSample && size < record.MaxSize; {
		next, err := r.nextRow(nil)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if next.line <= int64(opts.Skip) {
			continue
		}
		next.merged = slices.Clone(next.merged)
		// A value is not yet repeated across its range, so that a title is still one cell and a name is not there twice.
		raw := next.appendFilled(nil, maxWidth, false)
		r.top, size = append(r.top, next), size+len(raw)
		sampled := delimited.GridRow{Line: next.line}
		for len(raw) > 0 {
			cell, _, rest := record.Cut(raw)
			sampled.Cells, raw = append(sampled.Cells, cell.Text), rest
		}
		rows = append(rows, sampled)
	}
	if len(rows) == 0 {
		return nil
	}
	if r.grid, err = delimited.NewGrid(rows, opts); err != nil {
		return err
	}
	for _, header := range r.top[max(0, r.grid.First-max(1, opts.HeaderRows)):r.grid.First] {
		if reason := headerFault(header.raw, len(r.grid.Names)); reason != "" {
			return record.HeaderError(header.line, "in the header, %s", reason)
		}
	}
	if first := r.grid.First; opts.HeaderRows == 0 && first > 0 && first < len(r.top) {
		if err := askHeaderRows(r.top[first-1], r.top[first], len(r.grid.Names)); err != nil {
			return err
		}
	}
	r.top = r.top[r.grid.First:]
	return nil
}

// askHeaderRows stops at a header whose merged cells show that the next row is part of it: a name that
// reaches down into that row, or one over a group of columns that only that row names.
func askHeaderRows(header, next row, width int) error {
	at, _ := unpackRow(next.raw, make([]source.Cell, width))
	overflows, rows := at == width, int64(0)
	for _, m := range header.merged {
		if int64(m.top) == header.line && (int64(m.bottom) >= next.line || overflows && int(m.right) > width) {
			rows = max(rows, max(int64(m.bottom), next.line)-header.line+1)
		}
	}
	if rows == 0 || rows > delimited.MaxHeaderRows {
		return nil
	}
	return &record.Error{Line: header.line, InHeader: true, Settings: []source.Setting{{"header_rows": fmt.Sprint(rows)}}, Reason: fmt.Sprintf(
		"the header has merged cells, and seems to go on in line %d; set `header_rows: %d`, or `header_rows: 1` if that line is a record", next.line, rows)}
}

func headerFault(raw []byte, width int) (reason string) {
	cells := make([]source.Cell, width)
	if _, reason = unpackRow(raw, cells); reason != "" {
		return reason
	}
	if i := slices.IndexFunc(cells, func(c source.Cell) bool { return c.Kind == source.Invalid }); i >= 0 {
		return fmt.Sprintf("%.100q is an error in place of a name; correct it", cells[i].Text)
	}
	return ""
}

// nextRow reads a row that is not blank into the memory of buffer.
func (r *Reader) nextRow(buffer []byte) (next row, err error) {
	if next.raw, err = r.sheet.appendRow(buffer[:0]); err == nil {
		next.line = r.sheet.line
		next.merged, err = r.merges.advance(next.raw, next.line)
	}
	return next, err
}

func (r *Reader) add(b *record.Batch) (err error) {
	if len(r.top) > 0 {
		r.latest, r.top = r.top[0], r.top[1:]
	} else if r.latest, err = r.nextRow(r.latest.raw); err != nil {
		return err
	}
	start := len(b.Data)
	b.Data = r.latest.appendFilled(b.Data, len(r.grid.Names), true)
	size := len(b.Data) - start
	if size > record.MaxSize {
		return errTooLong
	}
	r.repeated += int64(size - len(r.latest.raw))
	if record.CheckRatio(r.sheet.Archive.Size(), r.repeated) != nil {
		return record.ErrorAt(r.latest.line, "merged cells repeat more text than the limit for a workbook of this size; unmerge them, or export it as CSV")
	}
	b.Add(start, r.latest.line)
	return nil
}

// Layout gives the columns and the dialect. Cells have types, but columns do not.
func (r *Reader) Layout() source.Layout {
	return source.Layout{Columns: record.Untyped(r.grid.Names), Dialect: fmt.Sprintf("xlsx columns=%q", r.grid.Names)}
}

// Decode implements [source.RecordSet].
func (r *Reader) Decode(rec source.Record, cells []source.Cell) error {
	cells = cells[:len(r.grid.Names)]
	switch at, reason := unpackRow(rec.Raw, cells); {
	case reason != "":
		return &source.RecordError{Column: r.grid.Names[at], Reason: reason}
	case at == len(cells):
		return r.grid.Overflow()
	}
	return r.grid.Check(cells, rec.Line)
}

// unpackRow fills cells. It returns the index of a faulty cell and the reason, or len(cells) if a
// value lies past them, or else -1.
func unpackRow(raw []byte, cells []source.Cell) (at int, reason string) {
	for i := range cells {
		var faulty bool
		if cells[i], faulty, raw = record.Cut(raw); faulty {
			return i, string(cells[i].Text)
		} else if bytes.IndexByte(cells[i].Text, 0) >= 0 {
			cells[i].Kind = source.WithNUL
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

// Line gives a record as the sheet shows it, with commas between the cells. Text that is merged across cells is there once.
func Line(rec source.Record) string {
	var cells []string
	var previous, cell source.Cell
	for rest := rec.Raw; len(rest) > 0; previous = cell {
		if cell, _, rest = record.Cut(rest); !cell.Number && bytes.Equal(cell.Text, previous.Text) {
			cells = append(cells, "")
		} else {
			cells = append(cells, string(cell.Text))
		}
	}
	return strings.TrimRight(strings.Join(cells, ","), ",")
}

// Close ends the reading.
func (r *Reader) Close() error { return errors.Join(r.Feed.Close(), r.sheet.Close()) }
