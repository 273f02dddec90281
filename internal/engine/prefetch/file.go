// Package prefetch holds small files in memory, so that they can be read ahead of their turn and loaded together.
package prefetch

import (
	"context"
	"errors"
	"io"

	"github.com/couplet-db/couplet/source"
)

// ErrTooLarge says that a file has more than the limit.
var ErrTooLarge = errors.New("too large to hold in memory")

// A File is the decoded cells of one file.
type File struct {
	Layout source.Layout
	text   []byte
	// cells has one row after another. Each cell's text ends where the next one's starts.
	cells []cell
}

type cell struct {
	start, end uint32
	kind       source.CellKind
	number     bool
}

// cellBytes is about what a cell takes besides its text.
const cellBytes = 12

// Read decodes a data set into at most limit bytes. It fails at the first bad record.
func Read(ctx context.Context, data source.DataSet, limit int) (*File, error) {
	layout, err := data.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if len(layout.Columns) == 0 {
		return nil, errors.New("no columns")
	}
	sets, err := data.Extract(ctx, source.Request{})
	if err != nil {
		return nil, err
	}
	f := &File{Layout: layout, text: make([]byte, 0, min(int(layout.Size), limit))}
	for _, set := range sets {
		if err := f.add(set, limit); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *File) add(set source.RecordSet, limit int) error {
	row := make([]source.Cell, len(f.Layout.Columns))
	for {
		records, err := set.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, record := range records {
			if err := set.Decode(record, row); err != nil {
				return err
			}
			for _, c := range row {
				start := len(f.text)
				if start+len(c.Text)+len(f.cells)*cellBytes > limit {
					return ErrTooLarge
				}
				f.text = append(f.text, c.Text...)
				f.cells = append(f.cells, cell{uint32(start), uint32(len(f.text)), c.Kind, c.Number}) //nolint:gosec // The limit is far lower.
			}
		}
	}
}

// Rows counts the records.
func (f *File) Rows() int { return len(f.cells) / len(f.Layout.Columns) }

func (f *File) cell(row, column int) source.Cell {
	c := f.cells[row*len(f.Layout.Columns)+column]
	return source.Cell{Text: f.text[c.start:c.end:c.end], Kind: c.kind, Number: c.number}
}
