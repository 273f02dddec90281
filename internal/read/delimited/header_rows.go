package delimited

import (
	"bytes"
	"slices"
	"unicode"
)

// joinHeader finds a header of several rows. The last of them becomes the header, with the joined names.
func (c *candidate) joinHeader(opts Options, expected expectation) {
	var best row
	var top int
	c.score = -1
	for at, r := range c.rows[:min(len(c.rows), maxTitleRows+1)] {
		below := c.rows[at+1:]
		mayBeTitle := opts.Skip == 0 && len(below) > 0 && (r.comment() || r.lone() && !r.cells[0].empty())
		if mayBeTitle && (r.comment() || len(r.cells) < len(below[0].cells) || len(below) > 1 && gapOnlyAbove(below)) {
			continue
		}
		n := headerLength(c.rows[at:], opts.HeaderRows)
		joined := join(c.rows[at:at+n], c.rows[at+n:], expected, opts.Nulls)
		if score := expected.matches(joined); score > c.score {
			best, top, c.at, c.score = joined, at, at+n-1, score
		}
		if !mayBeTitle {
			break
		}
	}
	if c.score >= 0 {
		c.topRow = new(c.rows[top])
		c.rows[c.at] = best
	}
}

// headerLength counts the header's rows that are not blank. A blank one still counts towards stated, so that no record takes its place.
func headerLength(rows []row, stated int) int {
	rows = rows[:min(len(rows), stated+1)]
	doubleSpaced := len(rows) > 2 && !slices.ContainsFunc(rows[1:], func(r row) bool { return !r.afterGap })
	n := 1
	for n < min(len(rows), stated) && (doubleSpaced || !rows[n].afterGap) {
		n++
	}
	return n
}

// join names each column by its cells in the header's rows. One row's cell alone is the name where only that is expected.
func join(header, body []row, expected expectation, nulls []string) row {
	last := header[len(header)-1]
	// If the last row might be a record, the names must show it: then the run fails, and no record is lost.
	alone := header[len(header)-1:]
	if len(body) == 0 || hasUnits(last, body, nulls) {
		alone = header
	}
	joined := last
	joined.cells = nil
	for _, r := range header {
		if len(r.cells) > len(joined.cells) {
			joined.cells = append(joined.cells, r.cells[len(joined.cells):]...)
		}
	}
	groups := make([][]byte, len(header))
	for i := range joined.cells {
		var parts [][]byte
		newGroup := len(last.text(i)) == 0
		for level, r := range header {
			// A heading over several columns is saved in the first of them.
			if text := r.text(i); len(text) > 0 || newGroup {
				newGroup = newGroup || !bytes.Equal(text, groups[level])
				groups[level] = text
			}
			if len(groups[level]) > 0 {
				parts = append(parts, groups[level])
			}
		}
		name := bytes.Join(slices.CompactFunc(parts, bytes.Equal), []byte(" "))
		for _, r := range alone {
			own := r.text(i)
			if expected.has(own) && !expected.has(name) && count(r.cells, func(c cell) bool { return bytes.Equal(c.text, own) }) == 1 {
				name = own
			}
		}
		joined.cells[i].text = name
	}
	return joined
}

// hasUnits tells whether a row cannot be a record: it has no number, and has a word in brackets or above numbers or dates.
// If it has other words too, one of those could stand for a missing value, so it takes two different ones.
func hasUnits(r row, body []row, nulls []string) bool {
	units, needed := map[string]bool{}, 1
	for i, c := range r.cells {
		isWord := bytes.ContainsFunc(c.text, unicode.IsLetter)
		switch {
		case c.value() || isWord && slices.Contains(nulls, string(c.text)):
			return false
		case !c.empty() && (aboveValues(i, body) || c.text[0] == '(' || c.text[0] == '['):
			units[string(c.text)] = true
		case isWord:
			needed = 2
		}
	}
	return len(units) >= needed
}

// text is that of the cell at an index, which may be past the row's end.
func (r row) text(i int) []byte {
	if i < len(r.cells) {
		return r.cells[i].text
	}
	return nil
}
