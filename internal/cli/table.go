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
	pending []tableRow
	widths  []int
	numeric []bool
	rows    int64
}

// tableRow may have lines below it, for text that would make a column too wide.
type tableRow struct {
	cells, below []string
}

// newTable aligns to the right each column whose heading starts with ">".
func newTable(out *screen, headings ...string) *table {
	t := &table{out: out, pending: []tableRow{{cells: headings}}, widths: make([]int, len(headings)), numeric: make([]bool, len(headings))}
	for i := range headings {
		headings[i], t.numeric[i] = strings.CutPrefix(headings[i], ">")
	}
	return t
}

func (t *table) add(cells ...string) error { return t.addWithDetails(nil, cells...) }

func (t *table) addWithDetails(below []string, cells ...string) error {
	for i, cell := range cells {
		cells[i] = escape(cell)
	}
	t.rows++
	if t.pending = append(t.pending, tableRow{cells, below}); len(t.pending) < tableBlock {
		return nil
	}
	return t.flush()
}

func (t *table) flush() error {
	if t.rows == 0 {
		return nil
	}
	for _, row := range t.pending {
		for i, cell := range row.cells {
			if w := width(cell); w <= maxColumnWidth {
				t.widths[i] = max(t.widths[i], w)
			}
		}
	}
	for _, row := range t.pending {
		t.print(row.cells)
		for _, line := range row.below {
			t.out.line("  %s", line)
		}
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
