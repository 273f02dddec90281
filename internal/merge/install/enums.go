package install

import (
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
)

// enumUse matches SQL that orders the column COLUMN, or compares it with a value of a stated type.
const enumUse = `(?is)COLUMN\s*(<[^>]|>|(not\s+)?between\b|(=|<>|!=)\s*'[^']*'::)|(<|[^<]>)=?\s*(\w+\.)?COLUMN|\b(min|max|greatest|least|enum_\w+)\s*\([^()]*COLUMN|\border\s+by\b[^()]*COLUMN`

// needsEnum reports whether a stream's SQL could mean something else if a column of its table were text, and not the target's enum.
func needsEnum(column string, couples []*config.Couple, statements []string) bool {
	name := `"?\b` + regexp.QuoteMeta(column) + `\b"?`
	statements = slices.Clone(statements)
	for _, c := range couples {
		if regexp.MustCompile("(?i)" + name).MatchString(c.From.Query) { // It may join the column to another of the enum.
			return true
		}
		for _, e := range sqlgen.Expressions(c) {
			statements = append(statements, e.SQL)
		}
	}
	return slices.ContainsFunc(statements, regexp.MustCompile(strings.ReplaceAll(enumUse, "COLUMN", name)).MatchString)
}
