package scaffold

import (
	"bytes"
	"slices"

	"github.com/couplet-db/couplet/source"
)

// damage gathers the signs that a lenient setting only makes a faulty file read without errors.
type damage struct {
	// enclosed counts the cells that start and end with a double quote, and opened those that only start with one.
	enclosed, opened int64
	// loneWords is set if some row has only a first cell, with several words in it.
	loneWords bool
	// halves has the lines of neighbouring rows that would make one whole row if the line break between them were in a cell.
	halves []int64
	// line and extent are those of the previous row, whose extent leaves out the NULLs at its end.
	line   int64
	extent int
}

func (g *damage) add(line int64, cells []source.Cell) {
	extent := 0
	for i, cell := range cells {
		if cell.Kind != source.Null {
			extent = i + 1
		}
		switch rest, quoted := bytes.CutPrefix(cell.Text, []byte(`"`)); {
		case quoted && bytes.HasSuffix(rest, []byte(`"`)):
			g.enclosed++
		case quoted:
			g.opened++
		}
	}
	g.loneWords = g.loneWords || extent == 1 && len(cells) > 1 && bytes.ContainsRune(bytes.TrimSpace(cells[0].Text), ' ')
	if max(g.extent, extent) < len(cells) && g.extent+extent == len(cells)+1 && len(g.halves) < 2*maxBadRows {
		g.halves = append(g.halves, g.line, line)
	}
	g.line, g.extent = line, extent
}

// padsWell reports whether the rows that were short before are like the others once padded. The rest of a broken line is not, and nor is a remark.
func (d *drafter) padsWell(before *drafter) bool {
	allHalves := len(before.bad.short) > 0 && !slices.ContainsFunc(before.bad.short, func(line int64) bool { return !slices.Contains(d.damage.halves, line) })
	return !d.damage.loneWords && !allHalves && (before.stopped != nil || d.misfits() <= before.misfits())
}

// keepsRealQuotes reports whether quotes were made plain text in a file where they usually enclose cells.
func (d *drafter) keepsRealQuotes() bool {
	return d.added["quote"] == "none" && d.added["escape"] == "" && d.damage.enclosed > 0 && d.damage.enclosed >= d.damage.opened
}

// keepsRecords reports whether skipping comments has left every row that read well before.
func (d *drafter) keepsRecords(before *drafter) bool {
	return d.stopped != nil || d.Rows >= before.Rows
}
