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

var constant = regexp.MustCompile(`'([^']*)'`)

// forColumn compiles a pattern in which COLUMN stands for a name.
func forColumn(pattern, column string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(pattern, "COLUMN", `"?\b`+regexp.QuoteMeta(column)+`\b"?`))
}

// needsEnum reports whether SQL could mean something else if a column of a stream table were text, and not the target's enum.
// The couples and the statements are those that may read the table. Any use that is not known to be safe counts,
// and so does a constant that is no label: the server refuses that for the enum, and for text it would match no row.
func needsEnum(column string, labels map[string]uint32, couples []*config.Couple, statements []string) bool {
	named, safe := forColumn("(?i)COLUMN", column), forColumn(sameAsText, column)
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
		compared := constant.FindAllStringSubmatch(strings.Join(safe.FindAllString(sql, -1), " "), -1)
		return allColumns.MatchString(sql) || named.MatchString(safe.ReplaceAllString(sql, " ")) ||
			slices.ContainsFunc(compared, func(label []string) bool { return labels[label[1]] == 0 })
	})
}

// mayRead reports whether a couple's SQL may read a table.
func mayRead(c *config.Couple, table string) bool {
	statements := []string{c.From.Relation, c.From.Query}
	for _, e := range sqlgen.Expressions(c) {
		statements = append(statements, e.SQL)
	}
	return c.From.Function != "" || mentions(statements, table)
}

func mentions(statements []string, name string) bool {
	return slices.ContainsFunc(statements, forColumn("(?i)COLUMN", name).MatchString)
}

// needsEnum considers the table's own stream, and the couples and assertions of others that may read the table.
func (t *Table) needsEnum(column string, labels map[string]uint32) bool {
	couples, statements := slices.Clone(t.Config.Couples), append([]string{t.Config.DeletedWhen}, t.stream.config.Assert...)
	for _, other := range t.stream.file.Streams {
		couples = append(couples, slices.DeleteFunc(slices.Clone(other.Couples), func(c *config.Couple) bool { return !mayRead(c, t.name.Name) })...)
		if mentions(other.Assert, t.name.Name) {
			statements = append(statements, other.Assert...)
		}
	}
	return needsEnum(column, labels, couples, statements)
}
