package install

import (
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
)

// sameAsText matches the uses of the column COLUMN that mean the same for an enum and for text.
const sameAsText = `(?is)COLUMN\s*(::\s*text\b|is\s+(not\s+)?null\b|((=|<>|!=|is\s+(not\s+)?distinct\s+from)\s*'[^']*'|(not\s+)?in\s*\(\s*('[^']*'[\s,]*)+\))\s*($|[^\s:']))`

// allColumns matches a star that selects every column.
var allColumns = regexp.MustCompile(`(?i)(\bselect|\bdistinct|[,.])\s*\*|\btable\s`)

// needsEnum reports whether SQL could mean something else if a column of a stream table were text, and not the target's enum.
// The couples and the statements are those that may read the table. Any use that is not known to be safe counts.
func needsEnum(column string, couples []*config.Couple, statements []string) bool {
	name := `"?\b` + regexp.QuoteMeta(column) + `\b"?`
	named, safe := regexp.MustCompile("(?i)"+name), regexp.MustCompile(strings.ReplaceAll(sameAsText, "COLUMN", name))
	statements = slices.Clone(statements)
	for _, c := range couples {
		if c.From.Function != "" {
			return true
		}
		statements = append(statements, c.From.Query)
		for _, e := range sqlgen.Expressions(c) {
			statements = append(statements, e.SQL)
		}
	}
	return slices.ContainsFunc(statements, func(sql string) bool {
		return allColumns.MatchString(sql) || named.MatchString(safe.ReplaceAllString(sql, " "))
	})
}

// queries reports whether a couple's from is a query that may read a table.
func queries(c *config.Couple, table string) bool {
	return strings.Contains(strings.ToLower(c.From.Query), strings.ToLower(table))
}

// readers lists the table's couples, and those of other streams whose query may read it.
func (t *Table) readers() []*config.Couple {
	couples := slices.Clone(t.Config.Couples)
	for _, other := range t.stream.file.Streams {
		couples = append(couples, slices.DeleteFunc(slices.Clone(other.Couples), func(c *config.Couple) bool { return !queries(c, t.name.Name) })...)
	}
	return couples
}
