// Package file reads a delivery from a file or a stream of bytes.
//
// It reads delimited text, JSON, xlsx and Parquet, compressed or not, as people really save them,
// and refuses what it could misread. docs/files.md has the rules.
package file

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/couplet-db/couplet/internal/read/charset"
	"github.com/couplet-db/couplet/internal/read/footer"
	"github.com/couplet-db/couplet/source"
)

// Options say how to read a file. The zero value suits most.
type Options struct {
	// Format is "csv", "jsonl", "json", "xlsx" or "parquet". By default the name and the content decide.
	Format string
	// Sheet names the worksheet of an xlsx file.
	Sheet string
	// Member names the file to read in an archive.
	Member string
	// Delimiter is one character, or "tab". By default it is whichever of comma, semicolon, tab
	// and bar the file uses.
	Delimiter string
	// Quote is the character that encloses a cell, or "none". The default is the double quote.
	Quote string
	// Escape is "backslash" where \" is a quote inside a quoted cell. If Quote is "none", the text
	// then has the escapes of a database's dump. With "none", \N is text and raises no question.
	Escape string
	// Comment is what starts a line that is skipped, or "none".
	Comment string
	// Footer is a regular expression for the last line, which must be there and is no record. A group
	// named rows must equal the number of records. With "none", a last line such as a total is a record.
	Footer string
	// PadShortRows makes NULL of the cells that are missing from the end of a record.
	PadShortRows bool
	// Encoding is an IANA name such as "windows-1252". The default is UTF-8. A byte-order mark
	// overrules both.
	Encoding string
	// NoHeader says that the first row is a record.
	NoHeader bool
	// HeaderRows is the number of rows in the header, whose cells are joined. The default is 1.
	HeaderRows int
	// Skip is the number of lines to ignore at the top. The first row after them is the header.
	Skip int
	// Nulls are spellings of NULL, besides the empty cell.
	Nulls []string
	// Trim removes the white space around each value.
	Trim bool
	// Names names the cells when NoHeader is set. The default is column_1, column_2 and so on.
	Names []string
	// Expected holds names that the header is likely to have, in any case and spacing. It may be
	// partial or empty. It helps to tell the header from titles, and to choose the delimiter.
	Expected []string
	// Settled says that the file need not be left unchanged for a while, where the system cannot tell if it has a writer.
	Settled bool
}

// validate reports an option that no file can be read with.
func (o Options) validate() error {
	if !slices.Contains([]string{"", formatCSV, formatLines, formatJSON, formatXLSX, formatParquet}, o.Format) {
		return fmt.Errorf("unknown format %q; use csv, jsonl, json, xlsx or parquet", o.Format)
	}
	if err := o.delimited().Validate(); err != nil {
		return err
	}
	if err := footer.Validate(o.Footer); err != nil {
		return err
	}
	_, err := charset.Lookup(o.Encoding)
	return err
}

// Open returns the data set in a file or a named pipe. It is named after the path's last element.
// Discover waits up to a minute for a file that is still being written, and then fails with [source.ErrUnavailable].
func Open(path string, opts Options) (source.DataSet, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	in, err := openPath(path)
	if err != nil {
		return nil, err
	}
	return &dataSet{name: filepath.Base(path), path: path, in: in, opts: opts}, nil
}

// New returns the data set that r holds, such as standard input. It never seeks or closes r.
// If r is a regular file, Discover waits for its writer as it does after [Open].
// Cancelling ends a blocked Discover or Read at once, though a goroutine waits until r returns.
func New(name string, r io.Reader, opts Options) source.DataSet {
	return &dataSet{name: name, in: borrow(r), opts: opts}
}

// dataSet joins an input to the format that reads it.
type dataSet struct {
	name string
	// path is empty for a reader that is the caller's.
	path string
	in   input
	opts Options

	// records and layout, or else err, are set by the first Discover.
	records source.RecordSet
	layout  source.Layout
	err     error
	// unwatch is set by Extract.
	unwatch func() bool

	interrupted atomic.Bool
	// ioFailed is set once the input or a temporary copy has failed. What the formats then report is no fault of the content.
	ioFailed atomic.Bool
	// opened holds what was put between the input and the records.
	opened []io.Closer
}

func (d *dataSet) Discover(ctx context.Context) (source.Layout, error) {
	if d.records == nil && d.err == nil {
		if err := d.opts.validate(); err != nil {
			return d.layout, d.named(err)
		}
		if err := d.awaitWriter(ctx); err != nil {
			return d.layout, d.named(err)
		}
		defer d.watch(ctx)()
		records, layout, err := d.readFormat()
		if d.err = d.check(ctx, err); d.err == nil {
			layout.Name = d.name
			d.records, d.layout = records, layout
		}
	}
	return d.layout, d.err
}

func (d *dataSet) Extract(ctx context.Context, _ source.Request) ([]source.RecordSet, error) {
	if d.unwatch != nil {
		return nil, fmt.Errorf("%s has been read already; open it again", d.name)
	}
	if _, err := d.Discover(ctx); err != nil {
		return nil, err
	}
	d.unwatch = d.watch(ctx)
	return []source.RecordSet{&recordSet{of: d, ctx: ctx}}, nil
}

func (d *dataSet) Close() error {
	if d.unwatch != nil {
		d.unwatch()
	}
	d.interrupted.Store(true)
	for _, layer := range slices.Backward(d.opened) {
		_ = layer.Close() // Nothing is lost with a reader or a temporary file.
	}
	return d.in.Close()
}

func (d *dataSet) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		d.interrupted.Store(true)
		d.in.interrupt()
	})
}

type recordSet struct {
	of  *dataSet
	ctx context.Context
	// err is kept so that a failed read is never followed by io.EOF.
	err error
}

func (r *recordSet) Read() ([]source.Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	records, err := r.of.records.Read()
	if r.err = r.of.check(r.ctx, err); r.err != nil {
		return nil, r.err
	}
	return records, nil
}

func (r *recordSet) Decode(raw source.Record, cells []source.Cell) error {
	return r.of.classify(r.of.records.Decode(raw, cells))
}
