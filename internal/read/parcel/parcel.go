// Package parcel holds small deliveries in memory, so that they can be read ahead of their turn and loaded together.
package parcel

import (
	"context"
	"errors"
	"io"

	"github.com/couplet-db/couplet/source"
)

// ErrTooLarge says that a delivery has more than the limit.
var ErrTooLarge = errors.New("too large to hold in memory")

// A Parcel is the decoded cells of one delivery.
type Parcel struct {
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
func Read(ctx context.Context, data source.DataSet, limit int) (*Parcel, error) {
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
	p := &Parcel{Layout: layout, text: make([]byte, 0, min(int(layout.Size), limit))}
	for _, set := range sets {
		if err := p.add(set, limit); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Parcel) add(set source.RecordSet, limit int) error {
	row := make([]source.Cell, len(p.Layout.Columns))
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
				start := len(p.text)
				if start+len(c.Text)+len(p.cells)*cellBytes > limit {
					return ErrTooLarge
				}
				p.text = append(p.text, c.Text...)
				p.cells = append(p.cells, cell{uint32(start), uint32(len(p.text)), c.Kind, c.Number}) //nolint:gosec // The limit is far lower.
			}
		}
	}
}

// Rows counts the records.
func (p *Parcel) Rows() int { return len(p.cells) / len(p.Layout.Columns) }

func (p *Parcel) cell(row, column int) source.Cell {
	c := p.cells[row*len(p.Layout.Columns)+column]
	return source.Cell{Text: p.text[c.start:c.end:c.end], Kind: c.kind, Number: c.number}
}
