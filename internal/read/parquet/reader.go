// Package parquet reads the rows of a Parquet file.
//
// A raw record is the plain bytes of each value, whatever the row groups, encodings and compression.
// Values are formatted as text only when they are decoded, except nested ones, which are JSON from the start.
package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

const notUTF8 = "the string is not valid UTF-8; correct it, or export the column as binary"

// Recognise tells Parquet from text that starts with the same letters, by the first bytes.
func Recognise(head []byte) bool {
	return len(head) > 4 && string(head[:4]) == "PAR1" && (head[4] < '\t' || head[4] > '\r' && head[4] < ' ')
}

// Reader is the [source.RecordSet] of one file.
type Reader struct {
	record.Feed
	layout source.Layout
	root   *field
	// scratch is Decode's. The fields below it belong to the goroutine that reads ahead.
	scratch []byte

	data *io.SectionReader
	// groups and metadata describe the row groups to come.
	groups   []pq.RowGroup
	metadata []format.RowGroup
	// left counts the rows to come in the current group.
	line, left int64
	json       assembler
}

// NewReader reads the file's footer.
func NewReader(data *io.SectionReader) (_ *Reader, err error) {
	defer contain(&err)
	if err := checkFooter(data); err != nil {
		return nil, err
	}
	file, err := pq.OpenFile(data, data.Size(), pq.SkipPageIndex(true), pq.SkipBloomFilters(true), pq.ReadBufferSize(16<<10), ownCodecs)
	if err != nil {
		return nil, damaged(err)
	}
	var plain, rows int64
	for _, group := range file.Metadata().RowGroups {
		rows += group.NumRows
		for _, chunk := range group.Columns {
			plain += chunk.MetaData.TotalUncompressedSize
		}
	}
	if err := record.CheckRatio(data.Size(), plain); err != nil {
		return nil, err
	}
	if rows < file.NumRows() { // Some old writers leave the total at 0.
		return nil, damaged("its row counts disagree")
	}
	s := &schema{elements: file.Metadata().Schema}
	r := &Reader{data: data, groups: file.RowGroups(), metadata: file.Metadata().RowGroups}
	if r.root, err = s.field(file.Root()); err != nil {
		return nil, err
	}
	if len(r.root.children) > record.MaxColumns {
		return nil, fmt.Errorf("there are more columns than the limit of %d; export fewer", record.MaxColumns)
	}
	r.layout.Dialect = "parquet" + s.dialect.String()
	for _, f := range r.root.children {
		column := source.Column{Name: f.name, Type: f.sql}
		if f.nested() {
			column.Type = "jsonb"
		}
		r.layout.Columns = append(r.layout.Columns, column)
	}
	r.Feed = record.NewFeed(r.add)
	return r, nil
}

// damaged does not wrap its cause, so that no caller can take it for the end of the data.
func damaged(cause any) error {
	return fmt.Errorf("the Parquet file is cut short or damaged (%v); get it again", cause)
}

// contain turns a panic into an error: the library trusts the sizes and indexes in a file.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}

// Layout gives the columns and the dialect.
func (r *Reader) Layout() source.Layout { return r.layout }

func (r *Reader) add(b *record.Batch) (err error) {
	defer contain(&err)
	if r.left <= 0 {
		return r.nextGroup()
	}
	for ; r.left > 0 && !b.Full(); r.left-- {
		r.line++
		if err := r.addRow(b); errors.Is(err, errTooLong) {
			return record.TooLong(r.line, "leave out the column with the huge value")
		} else if err != nil {
			return damaged(err)
		}
	}
	return nil
}

func (r *Reader) nextGroup() error {
	for _, c := range r.root.leaves {
		if c.pages != nil {
			if err := c.finish(); err != nil {
				return damaged(err)
			}
		}
		c.pages = nil
	}
	if len(r.groups) == 0 || len(r.root.leaves) == 0 {
		return io.EOF
	}
	group, metadata := r.groups[0], &r.metadata[0]
	r.groups, r.metadata = r.groups[1:], r.metadata[1:]
	if r.left = group.NumRows(); r.left > 0 {
		if err := checkPages(r.data, metadata, r.root.leaves); err != nil {
			return err
		}
		for i, chunk := range group.ColumnChunks() {
			r.root.leaves[i].pages = chunk.Pages()
		}
	}
	return nil
}

func (r *Reader) addRow(b *record.Batch) (err error) {
	data, start := b.Data, len(b.Data)
	for _, f := range r.root.children {
		var value []byte
		var null bool
		if c := f.leaves[0]; f.nested() {
			r.json.out, r.json.invalid = r.json.out[:0], false
			if err := r.json.field(f); err != nil {
				return err
			}
			if r.json.invalid {
				data = record.AppendFault(data, notUTF8)
				continue
			}
			value, null = r.json.out, string(r.json.out) == "null"
		} else {
			if c.at == c.count {
				if err := c.ready(); err != nil {
					return err
				}
			}
			value, null = c.take()
		}
		switch {
		case null:
			data = record.AppendNull(data)
		case len(data)-start+len(value) > record.MaxSize:
			return errTooLong
		default:
			data = record.AppendValue(data, value)
		}
	}
	b.Data = data
	b.Add(start, r.line)
	return nil
}

// Decode implements [source.RecordSet].
func (r *Reader) Decode(row source.Record, cells []source.Cell) (err error) {
	defer contain(&err)
	raw := row.Raw
	r.scratch = r.scratch[:0]
	for i, f := range r.root.children {
		var faulty bool
		cells[i], faulty, raw = record.Cut(raw)
		switch value := cells[i].Text; {
		case faulty:
			return &source.RecordError{Column: f.name, Reason: string(value)}
		case cells[i].Kind == source.Null:
		case f.toText != nil && !f.nested():
			start := len(r.scratch)
			r.scratch = f.toText(r.scratch, value)
			cells[i].Text = r.scratch[start:]
		case !utf8.Valid(value):
			return &source.RecordError{Column: f.name, Reason: notUTF8}
		case bytes.IndexByte(value, 0) >= 0:
			cells[i].Kind = source.WithNUL
		}
	}
	return nil
}
