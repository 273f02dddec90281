package load

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/source"
)

// repair returns the cell to load in place of one that PostgreSQL cannot take as it is.
func (f *field) repair(cell *source.Cell) (*source.Cell, error) {
	switch {
	case cell.Kind == source.Invalid && f.unused:
		return &source.Cell{Kind: source.Null}, nil
	case cell.Kind == source.Invalid && !bytes.HasPrefix(cell.Text, []byte("#")): // Its text says what to do, and NULL would hide a value.
		return nil, fmt.Errorf("stands in place of a value; if nothing needs the column, add ignore: [%s] to the stream", config.Quote(f.name))
	case cell.Kind == source.Invalid:
		return nil, fmt.Errorf("is an error in place of a value; correct it, or add nulls: [%s] to the source or, if nothing needs the column, ignore: [%s] to the stream",
			config.Quote(string(cell.Text)), config.Quote(f.name))
	case f.inScope:
		return nil, errNULInScope
	case f.settings.NUL == "":
		return nil, values.ErrNUL
	}
	return &source.Cell{Text: bytes.ReplaceAll(cell.Text, []byte{0}, nil)}, nil
}

const errNULInScope = emptyCell("it has a NUL character, which a column of the scope cannot have; correct it")

// unitsAdvice ends the reason for a bad first record that has no number, and so may belong to the header.
func (e *encoder) unitsAdvice(cells []source.Cell, line int64) string {
	from := e.table.Config.Source
	if from.NoHeader || e.layout.Delimiter == "" && !strings.Contains(e.layout.Dialect, "xlsx ") {
		return ""
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if line != e.firstLine || slices.ContainsFunc(cells, func(c source.Cell) bool {
		return c.Kind == source.Invalid || len(c.Text) > 0 && c.Text[0]-'0' < 10
	}) {
		return ""
	}
	return fmt.Sprintf("; if this row has units or is otherwise part of the header, add header_rows: %d to the source", max(from.HeaderRows, 1)+1)
}
