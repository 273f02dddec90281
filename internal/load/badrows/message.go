package badrows

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/couplet-db/couplet/failure"
)

const (
	// maxKinds is the number of kinds that a message shows, and maxExamples the rows of each.
	maxKinds    = 30
	maxExamples = 5
	// maxCauses is the number of kinds for one code and column. A trigger's message may be another for every row.
	maxCauses = 8
)

// A kind is the rows that have the same code, column and cause.
type kind struct {
	examples []Row
	count    int
}

// kinds returns them in the order of their first rows.
func (l *List) kinds() (kinds []*kind) {
	type place struct {
		code   failure.DataCode
		column string
	}
	byPlace := map[place]map[string]*kind{}
	for _, row := range l.Rows {
		at, cause := place{row.Code, row.Column}, row.Cause
		if byPlace[at] == nil {
			byPlace[at] = map[string]*kind{}
		}
		byCause := byPlace[at]
		if byCause[cause] == nil && len(byCause) >= maxCauses {
			cause = "any other"
		}
		k := byCause[cause]
		if k == nil {
			k = &kind{}
			byCause[cause], kinds = k, append(kinds, k)
		}
		if k.count++; k.count <= maxExamples {
			k.examples = append(k.examples, row)
		}
	}
	return kinds
}

func (l *List) describe(source string) string {
	var lines []string
	if total := len(l.Rows); total == 1 && !l.More {
		lines = append(lines, l.Rows[0].Text)
		if hint := l.Rows[0].Hint; hint != "" {
			lines = append(lines, hint)
		}
	} else {
		lines = append(lines, l.heading(source))
		kinds := l.kinds()
		for _, k := range kinds[:min(len(kinds), maxKinds)] {
			lines, total = append(lines, k.describe()...), total-k.count
		}
		if total > 0 {
			lines = append(lines, rows(total)+" of other kinds")
		}
	}
	switch {
	case l.Explanation != "":
		lines = append(lines, l.Explanation)
	case l.Allowed == 0:
	case l.More || len(l.Rows) > l.Allowed:
		lines = append(lines, fmt.Sprintf("that is more bad rows than max_rejects: %d allows", l.Allowed))
	case len(l.Rows) > 1:
		lines = append(lines, "max_rejects does not set aside duplicates, unresolved lookups or rows that a couple cannot convert")
	}
	if l.Unfinished && !l.More {
		lines = append(lines, "not every row could be checked, so there may be more bad rows")
	}
	return strings.Join(lines, "\n")
}

func (l *List) heading(source string) string {
	subject, total := "there are", humanize.Comma(int64(len(l.Rows)))
	if source != "" {
		subject = source + " has"
	}
	if l.More {
		return fmt.Sprintf("%s more than %s bad rows, and the search stopped there", subject, total)
	}
	return fmt.Sprintf("%s %s bad rows", subject, total)
}

func (k *kind) describe() []string {
	first, heading := k.examples[0], rows(k.count)
	if first.Column != "" {
		heading += fmt.Sprintf(" in column %q", first.Column)
	}
	if k.count > maxExamples {
		heading += fmt.Sprintf(", of which the first %d are", maxExamples)
	}
	lines := []string{heading + ":"}
	for _, row := range k.examples {
		lines = append(lines, indent(row.Text))
	}
	if first.Hint != "" {
		lines = append(lines, indent(first.Hint))
	}
	return lines
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func rows(n int) string {
	if n == 1 {
		return "1 row"
	}
	return humanize.Comma(int64(n)) + " rows"
}
