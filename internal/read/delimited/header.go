package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/names"
)

const (
	maxTitleRows = 30
	// maxNameSize keeps long text from being compared with expected names.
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

func (e expectation) has(name []byte) bool {
	return len(e) > 0 && len(name) <= maxNameSize && e[fold(string(name))]
}

// matches counts the expected names that a row has.
func (e expectation) matches(r row) int {
	found := map[string]bool{}
	for _, c := range r.cells {
		if e.has(c.text) {
			found[fold(string(c.text))] = true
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
	at := slices.IndexFunc(top, func(r row) bool { return !r.lone() && !r.comment() })
	if at < 0 {
		c.at = pastListTitle(top)
		c.doubtful = c.at > 0
		return
	}
	if at > 0 && !top[at-1].lone() && len(top[at-1].cells) == len(top[at].cells) {
		at-- // The header itself starts with "#".
	}
	header, body := top[at], c.rows[at+1:]
	if secondHeader(header, body) {
		c.at, c.doubtful = at+1, true
		return
	}
	if at == 0 || !most(body, func(r row) bool { return len(r.cells) >= header.extent() }) {
		return
	}
	setApart := header.afterGap || count(top[:at], row.comment) == at
	overValues := len(body) >= at && contrast(header, body) > 0
	c.at, c.doubtful = at, !header.named() || !setApart && !overValues
}

// pastListTitle returns the index of the row below what may be a title over a single column, or 0.
func pastListTitle(top []row) int {
	at := slices.IndexFunc(top, func(r row) bool { return !r.comment() })
	if at == 0 && len(top) > 2 && bytes.ContainsRune(top[0].cells[0].text, ' ') && gapOnlyAbove(top[1:]) {
		at = 1
	}
	if at <= 0 || !top[at].named() {
		return 0
	}
	return at
}

// secondHeader tells whether the body starts with a row that has as good a claim as the header,
// which may then name groups of columns.
func secondHeader(header row, body []row) bool {
	if len(body) < 2 || !body[0].named() {
		return false
	}
	hasHoles := slices.ContainsFunc(header.cells[1:max(1, header.extent())], cell.empty)
	n := contrast(body[0], body[1:])
	return n > 1 || n == 1 && (hasHoles || gapOnlyAbove(body))
}

// gapOnlyAbove tells a gap before some rows from a file that is double-spaced.
func gapOnlyAbove(rows []row) bool { return rows[0].afterGap && !rows[1].afterGap }

// contrast counts the words of r that stand above a column of numbers or dates.
func contrast(r row, body []row) int {
	n := 0
	for i, c := range r.cells {
		if !c.empty() && aboveValues(i, body) {
			n++
		}
	}
	return n
}

func aboveValues(column int, body []row) bool {
	return most(body, func(r row) bool { return column < len(r.cells) && r.cells[column].value() })
}
