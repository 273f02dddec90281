package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/couplet-db/couplet/internal/read/charset"
	"github.com/couplet-db/couplet/internal/read/delimited"
	"github.com/couplet-db/couplet/internal/read/footer"
	"github.com/couplet-db/couplet/internal/read/jsonrows"
	"github.com/couplet-db/couplet/internal/read/parquet"
	"github.com/couplet-db/couplet/internal/read/xlsx"
	"github.com/couplet-db/couplet/source"
)

// reader is what each format provides.
type reader interface {
	source.RecordSet
	Layout() source.Layout
}

// readFormat reads as much of the input as it takes to learn its layout.
func (d *dataSet) readFormat() (source.RecordSet, source.Layout, error) {
	r, size, err := d.openFormat()
	if err != nil {
		return nil, source.Layout{}, err
	}
	if closer, ok := r.(io.Closer); ok {
		d.opened = append(d.opened, closer)
	}
	line, hasLines := lineOf(r)
	// Delimited text applies these options itself, since its quotes bear on them.
	if _, done := r.(*delimited.Reader); !done && (d.opts.Trim || len(d.opts.Nulls) > 0) {
		r = cellOptions{reader: r, trim: d.opts.Trim, nulls: slices.Sorted(slices.Values(d.opts.Nulls))}
	}
	layout := r.Layout()
	layout.Size = size
	switch {
	case d.opts.Footer == footer.None:
	case hasLines:
		return footer.New(r, line, d.opts.Footer), layout, nil
	case d.opts.Footer != "":
		return nil, layout, errors.New("`footer` is only for delimited text and xlsx; remove it")
	}
	return r, layout, nil
}

// lineOf returns the function that gives a record as a line of text, for the formats that people add footers to.
func lineOf(r reader) (line func(source.Record) string, ok bool) {
	switch r.(type) {
	case *delimited.Reader:
		return func(r source.Record) string { return string(r.Raw) }, true
	case *xlsx.Reader:
		return xlsx.Line, true
	}
	return nil, false
}

// openFormat also returns the number of raw bytes to expect, or 0.
func (d *dataSet) openFormat() (r reader, size int64, err error) {
	c, workbook, err := d.unwrap()
	if err != nil {
		return nil, 0, err
	}
	marked := ""
	if workbook != nil {
		marked = formatXLSX
	} else if parquet.Recognise(c.head) {
		marked = formatParquet
	}
	switch format := cmp.Or(d.opts.Format, marked, formatOfExtension[extension(c.name)]); {
	case marked != "" && format != marked:
		return nil, 0, fmt.Errorf("the file is %s, but `format` is %s; remove that setting", marked, format)
	case workbook != nil:
		r, err = xlsx.NewReader(workbook, d.opts.Sheet, d.opts.delimited())
	case format == formatXLSX:
		err = errors.New("this is not an xlsx workbook; get the file again, or set `format` to what it is")
	case format == formatParquet:
		var data *io.SectionReader
		if data, err = d.seekable(c); err == nil {
			r, err = parquet.NewReader(data)
		}
	default:
		return d.openText(c, format)
	}
	return r, 0, err
}

// openText reads delimited text or JSON. If format is empty, the content decides.
func (d *dataSet) openText(c *content, format string) (r reader, size int64, err error) {
	encoding, err := charset.Lookup(d.opts.Encoding)
	if err != nil {
		return nil, 0, err
	}
	// Raw records are UTF-8 whatever the file is, so the encoding is no part of the dialect.
	start, converted, err := charset.NewReader(bytes.NewReader(c.head), encoding)
	if err != nil {
		return nil, 0, err
	}
	head, err := io.ReadAll(start)
	if err != nil {
		return nil, 0, err
	}
	meantAsCSV := d.opts.Delimiter+d.opts.Quote+d.opts.Escape != "" || d.opts.NoHeader || d.opts.Skip+d.opts.HeaderRows > 0
	if format == formatCSV || format == "" && (meantAsCSV || !jsonrows.Recognise(head)) {
		var text io.Reader
		if text, _, err = charset.NewReader(c, encoding); err == nil {
			r, err = delimited.NewReader(text, d.opts.delimited())
		}
	} else {
		r, err = jsonrows.NewReader(func() (io.Reader, error) {
			data, err := d.seekable(c)
			if err != nil {
				return nil, err
			}
			text, _, err := charset.NewReader(data, encoding)
			return text, err
		}, format == formatLines)
	}
	if c.section != nil && !converted {
		size = c.section.Size()
	}
	return r, size, err
}

func (o Options) delimited() delimited.Options {
	return delimited.Options{
		Delimiter: o.Delimiter, NoHeader: o.NoHeader, HeaderRows: o.HeaderRows, Skip: o.Skip,
		Quote: o.Quote, Escape: o.Escape, Comment: o.Comment, PadShortRows: o.PadShortRows,
		Nulls: o.Nulls, Trim: o.Trim, Names: o.Names, Expected: o.Expected,
	}
}

// cellOptions applies the options Trim and Nulls to a format's cells.
type cellOptions struct {
	reader
	trim  bool
	nulls []string
}

func (t cellOptions) Layout() source.Layout {
	layout := t.reader.Layout()
	layout.Dialect += fmt.Sprintf(" trim=%t nulls=%q", t.trim, t.nulls)
	return layout
}

func (t cellOptions) Decode(record source.Record, cells []source.Cell) error {
	if err := t.reader.Decode(record, cells); err != nil {
		return err
	}
	for i := range cells {
		if t.trim {
			cells[i].Text = bytes.TrimSpace(cells[i].Text)
		}
		if slices.Contains(t.nulls, string(cells[i].Text)) {
			cells[i] = source.Cell{Kind: source.Null}
		}
	}
	return nil
}
