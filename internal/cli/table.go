package cli

import "strings"

const (
	// tableBlock rows are aligned at a time, which bounds memory. Columns only ever widen.
	tableBlock = 500
	// A cell wider than maxColumnWidth pushes its own row out of line, not every other.
	maxColumnWidth = 64
)

var spaces = strings.Repeat(" ", maxColumnWidth+2)

// table prints rows in columns as they come. With no rows it prints nothing.
type table struct {
	out     *screen
	pending [][]string
	widths  []int
	numeric []bool
	rows    int64
}

// newTable aligns to the right each column whose heading starts with ">".
func newTable(out *screen, headings ...string) *table {
	t := &table{out: out, pending: [][]string{headings}, widths: make([]int, len(headings)), numeric: make([]bool, len(headings))}
	for i := range headings {
		headings[i], t.numeric[i] = strings.CutPrefix(headings[i], ">")
	}
	return t
}

func (t *table) add(cells ...string) error {
	for i, cell := range cells {
		cells[i] = escape(cell)
	}
	t.rows++
	if t.pending = append(t.pending, cells); len(t.pending) < tableBlock {
		return nil
	}
	return t.flush()
}

func (t *table) flush() error {
	if t.rows == 0 {
		return nil
	}
	for _, row := range t.pending {
		for i, cell := range row {
			if w := width(cell); w <= maxColumnWidth {
				t.widths[i] = max(t.widths[i], w)
			}
		}
	}
	for _, row := range t.pending {
		t.print(row)
	}
	t.pending = t.pending[:0]
	return t.out.Flush()
}

func (t *table) print(row []string) {
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	for i, cell := range row {
		before, after := 0, max(0, t.widths[i]-width(cell))
		if t.numeric[i] {
			before, after = after, before
		}
		_, _ = t.out.WriteString(spaces[:before])
		_, _ = t.out.WriteString(cell)
		if i < len(row)-1 {
			_, _ = t.out.WriteString(spaces[:after+2])
		}
	}
	_ = t.out.WriteByte('\n')
}
