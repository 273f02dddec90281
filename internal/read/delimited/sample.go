package delimited

import (
	"bytes"
	"slices"
	"unicode"
)

const (
	sampleRows = 100
	// maxCells is a spreadsheet's width, all of which it may fill with trailing delimiters.
	maxCells = 16384
)

// row is a record of the sample.
type row struct {
	cells []cell
	line  int64
	after place
	// afterGap is set when a blank row comes just before.
	afterGap bool
}

// cell is a cell of the sample, without the spaces around it.
type cell struct {
	text []byte
	how  form
	// indented is set when a space comes before it.
	indented bool
}

// sample parses the first rows that are not blank, using up ahead.
func sample(ahead *splitter) []row {
	var rows []row
	var scratch []byte
	for gap := false; len(rows) < sampleRows; {
		raw, line, ok := ahead.next()
		if !ok {
			break
		}
		if ahead.isComment(raw) {
			continue
		}
		if ahead.blank(raw) {
			gap = true
			continue
		}
		r := row{line: line, after: ahead.place, afterGap: gap}
		for from := 0; from <= len(raw) && len(r.cells) <= maxCells; {
			written, how, next := ahead.cut(raw, from)
			indented := ahead.spaced && bytes.HasPrefix(raw[from:], []byte(" "))
			r.cells = append(r.cells, cell{bytes.TrimSpace(ahead.unquote(written, how, &scratch)), how, indented})
			from = next
		}
		rows, gap = append(rows, r), false
	}
	return rows
}

func (c cell) empty() bool { return len(c.text) == 0 }

// value tells numbers, dates and the like from words.
func (c cell) value() bool {
	return bytes.ContainsFunc(c.text, unicode.IsDigit) && !bytes.ContainsFunc(c.text, unicode.IsLetter)
}

// filled counts the cells that are not empty.
func (r row) filled() int { return count(r.cells, func(c cell) bool { return !c.empty() }) }

// extent counts the cells up to the last that is not empty.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].empty() {
		n--
	}
	return n
}

func (r row) comment() bool { return bytes.HasPrefix(r.cells[0].text, []byte("#")) }

// lone tells whether the row has one value, as a title does. A name after an empty cell is the header of a table with row labels.
func (r row) lone() bool { return r.filled() == 1 && (len(r.cells) != 2 || r.cells[1].empty()) }

// named tells whether the row could be a header by its looks: words, all different.
func (r row) named() bool {
	seen := map[string]bool{}
	for i, c := range r.cells[:r.extent()] {
		if c.value() || c.how == broken || c.empty() && i > 0 || seen[string(c.text)] {
			return false
		}
		seen[string(c.text)] = true
	}
	return true
}

// padded tells whether the rows put a space after each delimiter, at least before bare text.
func padded(rows []row) bool {
	some := false
	for _, r := range rows {
		if slices.ContainsFunc(r.cells[1:], func(c cell) bool { return !c.indented && c.how == bare && !c.empty() }) {
			return false
		}
		some = some || slices.ContainsFunc(r.cells[1:], func(c cell) bool { return c.indented && !c.empty() })
	}
	return some
}

func count[T any](items []T, test func(T) bool) int {
	n := 0
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

func most[T any](items []T, test func(T) bool) bool { return 2*count(items, test) > len(items) }
