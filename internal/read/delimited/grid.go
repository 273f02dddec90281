package delimited

import (
	"bytes"

	"github.com/couplet-db/couplet/source"
)

// GridSample is the number of rows that [NewGrid] wants to see.
const GridSample = sampleRows

// GridRow is a spreadsheet's row that is not blank.
type GridRow struct {
	Line  int64
	Cells [][]byte
}

// Grid is the header of a spreadsheet, found by the rules for the same rows saved as text.
type Grid struct {
	Names []string
	// First is the index of the first row that is a record.
	First   int
	decoder decoder
}

// NewGrid finds the header among the first rows below those to skip. There must be at least one.
func NewGrid(top []GridRow, opts Options) (*Grid, error) {
	width := 0
	for _, r := range top {
		width = max(width, len(r.Cells))
	}
	c := &candidate{}
	last := int64(opts.Skip)
	for _, r := range top {
		cells := make([]cell, width)
		for i, text := range r.Cells {
			cells[i].text = bytes.TrimSpace(text)
		}
		c.rows, last = append(c.rows, row{cells: cells, line: r.Line, afterGap: r.Line > last+1}), r.Line
	}
	c.measure(opts, expect(opts.Expected))
	if err := c.doubt(); err != nil {
		return nil, err
	}
	d, err := newDecoder(c, opts)
	if err != nil {
		return nil, err
	}
	g := &Grid{Names: d.names, decoder: d}
	if !opts.NoHeader {
		g.First = c.at + 1
	}
	return g, nil
}

// Check refuses a record that repeats the header.
func (g *Grid) Check(cells []source.Cell, line int64) error {
	if g.decoder.isHeader(cells) {
		return g.decoder.repeatedHeader(line)
	}
	return nil
}

// Overflow is the fault of a record with a value past the last column.
func (g *Grid) Overflow() error {
	return g.decoder.misfit(nil, g.decoder.width)
}
