package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/source"
)

// maxBadRows are skipped. More than that, and the file is probably being misread.
const maxBadRows = 1000

// badRows sums up the records that cannot be decoded.
type badRows struct {
	count int64
	first error
	// remedies are those of the first bad row that has any. Padding comes last, since other faults also make rows short.
	remedies []source.Setting
	// short has the lines of the records that lack cells.
	short []int64
	// atEnd is set if the latest record was bad as a whole, as a footer is, and shortAtEnd if it lacked cells.
	atEnd, shortAtEnd bool
}

func (b *badRows) add(line int64, fault *source.RecordError) {
	if b.count++; b.count == 1 {
		b.first = fmt.Errorf("line %d: %w", line, fault)
	}
	if b.remedies == nil || pads(b.remedies) && fault.Settings != nil {
		b.remedies = fault.Settings
	}
	b.atEnd = fault.Column == ""
	if b.shortAtEnd = pads(fault.Settings); b.shortAtEnd {
		b.short = append(b.short, line)
	}
}

func pads(settings []source.Setting) bool {
	return slices.ContainsFunc(settings, func(s source.Setting) bool { return s["short_rows"] != "" })
}

// onlyLastIsShort reports whether the file looks as it would if it were cut short.
func (b *badRows) onlyLastIsShort() bool { return b.atEnd && b.shortAtEnd && len(b.short) == 1 }

// reviewRows points out the rows that a run would stop at.
func (d *drafter) reviewRows() {
	switch bad := d.bad; {
	case bad.count == 0 && d.Rows == 0:
		d.todof("%s has no rows, so no data confirms this draft, and a run will refuse it", d.layout.Name)
	case bad.count == 0:
	case bad.atEnd && bad.count == 1:
		d.todof("the last record cannot be read, %v; get the file again if it is cut short, or give init %s",
			bad.first, strings.Join(append(each(d.remedies(), flags), "--footer with a regular expression for that line"), " or "))
	case bad.atEnd || bad.remedies != nil:
		// Rejecting a footer, or rows that a setting would cure, in every delivery would hold back deletes for good.
		d.todof("%s cannot be read, first %v%s", rows(bad.count), bad.first, flagAdvice(bad.remedies))
	default:
		d.todof("%s cannot be read, first %v; fix the source, or set max_rejects", rows(bad.count), bad.first)
	}
}
