// Package spreadsheet writes CSV whose cells a spreadsheet program takes as text, never as formulas.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
)

var (
	plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	// A spreadsheet that expects another separator ignores the quotes, and starts a cell after that separator or a line break.
	formula = regexp.MustCompile(`(^|[;\t\r\n])([ "]*[-=+@＝＋－＠])`)
)

// Writer buffers rows until [Writer.Flush].
type Writer struct{ csv *csv.Writer }

// NewWriter starts with the header.
func NewWriter(w io.Writer, header ...string) *Writer {
	out := csv.NewWriter(w)
	// The byte-order mark tells Excel the encoding. Flush reports any error.
	_ = out.Write(append([]string{"\uFEFF" + header[0]}, header[1:]...))
	return &Writer{out}
}

// Write adds a row, with an apostrophe before whatever could start a formula.
func (w *Writer) Write(cells ...string) error {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if !plainNumber.MatchString(cell) {
			cells[i] = formula.ReplaceAllString(cell, "$1'$2")
		}
	}
	return w.csv.Write(cells)
}

// Flush writes what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
