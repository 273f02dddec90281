package delimited

import (
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/names"
)

const (
	maxTitleRows = 30
	// maxNameSize spares long text the comparison with expected names.
	maxNameSize = 256
)

// expectation is a set of column names, folded as far as [names.Match] folds them. Calling that for
// each name, row and delimiter would take time quadratic in the number of columns.
type expectation map[string]bool

func fold(name string) string { return strings.ReplaceAll(names.Snake(name), "_", "") }

func expect(columns []string) expectation {
	e := expectation{}
	for _, name := range columns {
		e[fold(name)] = true
	}
	delete(e, "")
	return e
}

// matches counts the expected names that a row has.
func (e expectation) matches(r row) int {
	found := map[string]bool{}
	for _, c := range r.cells {
		if len(e) > 0 && len(c.text) <= maxNameSize {
			if name := fold(string(c.text)); e[name] {
				found[name] = true
			}
		}
	}
	return len(found)
}

// findHeader tells the header from the titles above it. Rows that are passed over are lost without
// a word, so it takes evidence to pass over any; short of that, the candidate gets a doubt.
func (c *candidate) findHeader(expected expectation) {
	top := c.rows[:min(len(c.rows), maxTitleRows+1)]
	if !c.findByName(top, expected) {
		c.findByShape(top)
	}
}

func (c *candidate) findByName(top []row, expected expectation) bool {
	scores := make([]int, len(top))
	for i, r := range top {
		scores[i] = expected.matches(r)
	}
	best := slices.Max(scores)
	if best == 0 {
		return false
	}
	// Not simply the best, which may be the header of a second, wider table.
	at := slices.IndexFunc(scores, func(score int) bool { return 2*score > best })
	header := top[at]
	likeRecord := func(r row) bool {
		return !r.comment() && len(r.cells) == len(header.cells) && 2*r.filled() > header.filled()
	}
	doubtful := !header.afterGap && slices.ContainsFunc(top[:at], likeRecord)
	if doubtful && scores[at] == 1 {
		return false // A value that happens to spell a column's name.
	}
	c.at, c.score, c.doubtful = at, scores[at], doubtful
	return true
}

func (c *candidate) findByShape(top []row) {
	// A lone name after an empty cell is a header, that of a table with row labels.
	lone := func(r row) bool { return r.filled() == 1 && (len(r.cells) != 2 || r.cells[1].empty()) }
	at := slices.IndexFunc(top, func(r row) bool { return !lone(r) && !r.comment() })
	if at > 0 && !lone(top[at-1]) && len(top[at-1].cells) == len(top[at].cells) {
		at-- // The header itself starts with "#".
	}
	if at < 0 {
		return
	}
	header, body := top[at], c.rows[at+1:]
	if len(body) > 1 && header.filled() < header.extent() && !header.named() && body[0].named() && heads(body[0], body[1:]) {
		c.at, c.doubtful = at+1, true // Names of groups of columns, it seems, above those of the columns.
		return
	}
	if at == 0 || !most(body, func(r row) bool { return len(r.cells) >= header.extent() }) {
		return
	}
	setApart := header.afterGap || count(top[:at], row.comment) == at
	c.at, c.doubtful = at, !header.named() || !setApart && (len(body) < at || !heads(header, body))
}

// heads tells whether r has a word above a column of numbers or dates.
func heads(r row, body []row) bool {
	for i, c := range r.cells {
		if !c.empty() && most(body, func(r row) bool { return i < len(r.cells) && r.cells[i].value() }) {
			return true
		}
	}
	return false
}

// columnNames takes the names from the header, or else from the options.
func (c *candidate) columnNames(opts Options) ([]string, error) {
	header := c.header()
	if c.columns > maxColumns || len(header.cells) > maxCells {
		return nil, errorAt(header.line, "there are more columns than the limit of %d; export fewer, or check the line ends", maxColumns)
	}
	columns := make([]string, c.columns)
	for i := range columns {
		if opts.NoHeader {
			if i < len(opts.Names) {
				columns[i] = opts.Names[i]
			}
		} else if reason := header.cells[i].fault(); reason != "" {
			return nil, errorAt(header.line, "in the header, %s", reason)
		} else {
			columns[i] = string(header.cells[i].text)
		}
		if columns[i] == "" {
			columns[i] = unnamed + strconv.Itoa(i+1)
		}
		if first := slices.Index(columns[:i], columns[i]); first >= 0 {
			return nil, errorAt(header.line, "columns %d and %d are both named %.60q; rename one, "+
				"or set `header: false` if this is a record", first+1, i+1, columns[i])
		}
	}
	return columns, nil
}

func (c cell) fault() string {
	if reason := badText(c.text); reason != "" || c.how != broken {
		return reason
	}
	return brokenQuote
}

// unnamed and its position make the name of a column that has none.
const unnamed = "column_"

func isUnnamed(name string, index int) bool {
	position, found := strings.CutPrefix(name, unnamed)
	if !found {
		return false
	}
	n, err := strconv.Atoi(position)
	return err == nil && n == index+1
}
