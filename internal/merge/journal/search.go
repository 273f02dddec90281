package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// search finds one row's changes. No index has the handles, since it would slow every run.
type search struct {
	// handle is spelled as its types print it.
	handle types.Handle
	// selection is for packedRows.
	selection string
	args      []any
}

// coupleSteps selects the steps that wrote the target of the couple $1. It leaves out those from when the couple had
// other columns as its handle, which can be told from renamed ones by their being there still.
const coupleSteps = `
	SELECT step.id FROM couplet.couple_state c JOIN couplet.journal_steps step ON step.stream_id = c.stream_id AND step.couple_id = c.id
	WHERE c.id = $1 AND step.relation IS NULL
	  AND (step.key IS NULL OR to_jsonb(step.key) = c.definition -> 'handle' OR NOT step.key <@ couplet.column_names(c.target))`

// oneSpelling lists the types whose equal values have equal text, which is much faster to compare.
var oneSpelling = []string{"int2", "int4", "int8", "text", "varchar", "bpchar", "uuid", "date", "timestamp", "bool", "bytea"}

// newSearch returns a *config.Error if the values cannot be a handle of the couple.
func newSearch(ctx context.Context, tx pgx.Tx, layout *sqlgen.Layout, values []string) (*search, error) {
	fields := layout.Locator()
	if len(values) != len(fields) {
		return nil, config.Errorf(0, "the handle is [%s], so give one value for each, in that order%s", strings.Join(layout.Handle(), ", "), orKeys(fields))
	}
	s := &search{handle: slices.Clone(values), args: []any{layout.ID}}
	var textTests, typedTests, matches, slicesOf, parts []string
	for i, f := range fields {
		err := session.Try(ctx, tx, false, func() error {
			return tx.QueryRow(ctx, "SELECT $1::text::"+f.Type.Plain+"::text", values[i]).Scan(&s.handle[i])
		})
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refused.Code, "22") {
			return nil, config.Errorf(0, "%q cannot be in the handle column %q, whose type is %s%s", values[i], f.Column, f.Type.Plain, orKeys(fields))
		} else if err != nil {
			return nil, err
		}
		s.args = append(s.args, s.handle[i])
		given, part, column := fmt.Sprintf("$%d::text", len(s.args)), fmt.Sprintf("part_%d", i+1), fmt.Sprintf("handles[:][%d:%[1]d]", i+1)
		slicesOf, parts = append(slicesOf, column), append(parts, part)
		if slices.Contains(oneSpelling, f.Type.Builtin) && !f.Type.Nondeterministic {
			textTests, matches = append(textTests, given+" = ANY (handles)"), append(matches, part+" = "+given)
			continue
		}
		if given += "::" + f.Type.Plain; f.Type.Collation != "" {
			given += " COLLATE " + f.Type.Collation
		}
		typedTests = append(typedTests, fmt.Sprintf("%s = ANY (%s::%s[])", given, column, f.Type.Plain))
		matches = append(matches, fmt.Sprintf("%s::%s = %s", part, f.Type.Plain, given))
	}
	// Only the rows that pass the tests are unpacked, and cells is read only for the changes that match.
	s.selection = fmt.Sprintf(`
		SELECT step, id, action, handles[number:number] AS handles, cells[number:number] AS cells, number AS first
		FROM (SELECT * FROM couplet.journal
		      WHERE step = ANY (ARRAY(%s)) AND CASE WHEN %s THEN %s END OFFSET 0) changes,
		     unnest(%s) WITH ORDINALITY handle (%s, number)
		WHERE %s`, coupleSteps,
		strings.Join(append(textTests, fmt.Sprintf("array_length(handles, 2) = %d", len(fields))), " AND "), strings.Join(append(typedTests, "true"), " AND "),
		strings.Join(slicesOf, ", "), strings.Join(parts, ", "), strings.Join(matches, " AND "))
	return s, nil
}

// orKeys ends the message about a wrong handle of a couple whose handle has lookups.
func orKeys(handle []sqlgen.Field) string {
	if slices.ContainsFunc(handle, func(f sqlgen.Field) bool { return f.Role == sqlgen.RoleValue }) {
		return "; nor does any row have these values as its natural keys"
	}
	return ""
}

// finds reports whether the journal has a change of the row.
func (s *search) finds(ctx context.Context, tx pgx.Tx) (found bool, err error) {
	err = tx.QueryRow(ctx, "SELECT EXISTS ("+s.selection+")", s.args...).Scan(&found)
	return found, err
}
