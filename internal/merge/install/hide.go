package install

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/store"
)

// hideVariables keeps the constants that variables gave out of the functions that the spec generates.
func (s *Stream) hideVariables(ctx context.Context, spec *sqlgen.Spec) error {
	cfg := spec.Config
	if len(cfg.Variables) == 0 {
		return nil
	}
	if err := s.hideFragments(ctx, spec); err != nil {
		return err
	}
	// The functions have target_where as the server spells it, in which a constant can no longer be recognised.
	where := sqlgen.Fragment{Before: "SELECT FROM " + spec.Target.SQL() + " target WHERE ", SQL: cfg.TargetWhere}
	public, err := s.hideIn(ctx, spec, where)
	if err == nil && public != where.SQL {
		var condition sqlgen.Condition
		condition, err = s.describeCondition(ctx, spec.Table, public)
		where.SQL, where.Public = spec.Counts(), "("+condition.SQL+")"
		spec.Hidden.Fragments = append(spec.Hidden.Fragments, where)
	}
	if err == nil {
		err = s.parseHidden(ctx, spec.Hidden)
	}
	return sqlProblem(cfg, cfg.Line, "a variable needs a cast, as in ${NAME}::integer", err)
}

// hideInBase is hideVariables for a spec from [sqlgen.FromLayout]. It stores the constants at once, since the base is about to be read.
func hideInBase(ctx context.Context, tx *session.Tx, spec *sqlgen.Spec) error {
	if len(spec.Config.Variables) == 0 {
		return nil
	}
	s := &Stream{tx: tx}
	err := session.Try(ctx, tx, true, func() error {
		if _, err := tx.Exec(ctx, "SELECT set_config('search_path', $1, true)", spec.Stream.SearchPath); err != nil {
			return err
		}
		return s.hideFragments(ctx, spec)
	})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(spec.Identity(), func(f sqlgen.Field) bool { return spec.Hidden.Hides(f.Expr) }) {
		if err := s.dropIndexWithVariables(ctx, spec.ID); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, "UPDATE couplet.couple_state SET layout = jsonb_set(layout, '{hidden}', $2) WHERE id = $1", spec.ID, store.JSON(spec.Hidden))
	return err
}

func (s *Stream) hideFragments(ctx context.Context, spec *sqlgen.Spec) (err error) {
	for _, f := range spec.Fragments() {
		if spec.Hidden.Hides(f.SQL) {
			continue
		}
		if f.Public, err = s.hideIn(ctx, spec, f); err != nil {
			return err
		}
		if f.Public != f.SQL {
			spec.Hidden.Fragments = append(spec.Hidden.Fragments, f)
		}
	}
	return nil
}

// parseHidden fails where a call does not fit in its constant's place.
func (s *Stream) parseHidden(ctx context.Context, hidden sqlgen.Hidden) error {
	if len(hidden.Fragments) == 0 {
		return nil
	}
	var queries []string
	for _, f := range hidden.Fragments {
		queries = append(queries, "EXISTS ("+f.Query(f.Public)+")")
	}
	_, err := s.prepare(ctx, "SELECT "+strings.Join(queries, ", "))
	return err
}

var (
	// typeBefore and fieldsAfter find the rest of a constant such as timestamp with time zone '...' or interval '3' day.
	typeBefore   = regexp.MustCompile(`(?i)(double\s+precision|(character|char|bit)\s+varying|((\w+|"[^"]+")\.)?(\w+|"[^"]+"))\s*(\([\d, ]+\))?(\s*with(out)?\s+time\s+zone)?\s*$`)
	intervalCast = regexp.MustCompile(`(?i)^[\s)]*(::|as\s)\s*interval\b`)
	fieldsAfter  = regexp.MustCompile(`(?i)^(\s*(year|month|day|hour|minute|second)\b(\s+to\s+\w+)?(\s*\(\d\))?)?`)
)

// hideIn returns a fragment with calls in place of the constants that variables gave.
// A constant has no type until its context gives it one, so the server is asked which it gives a parameter there.
func (s *Stream) hideIn(ctx context.Context, spec *sqlgen.Spec, f sqlgen.Fragment) (string, error) {
	parts := sqltext.SplitConstants(f.SQL, spec.Config.Variables.Gave)
	original := slices.Clone(parts)
	for i := 1; i < len(parts); i += 2 {
		before, constant, after := strings.Join(parts[:i], ""), parts[i], strings.Join(parts[i+1:], "")
		typ, refusal, err := s.parameterType(ctx, f.Query(before+" $1 "+after))
		switch refusal {
		case "":
			// The fields say what a bare number means, which a later cast does not.
			if cast := intervalCast.FindStringSubmatch(after); cast != nil && typ == "interval" {
				constant = "interval " + constant + fieldsAfter.FindString(after[len(cast[0]):])
			}
		case groupingError, distinctError: // The expression is repeated, and must be equal each time.
			typ, _, err = s.parameterType(ctx, f.Query(withParameters(original, constant)))
		case syntaxError:
			name, fields := typeBefore.FindString(parts[i-1]), fieldsAfter.FindString(parts[i+1])
			if name == "" { // It stands for a keyword, as in extract('year' FROM day).
				continue
			}
			constant = name + constant + fields
			parts[i-1], parts[i+1] = strings.TrimSuffix(parts[i-1], name), strings.TrimPrefix(parts[i+1], fields)
			typ, _, err = s.parameterType(ctx, "SELECT coalesce($1, "+constant+")")
		}
		if err != nil {
			return "", err
		}
		parts[i] = spec.Hide(constant, typ)
	}
	return strings.Join(parts, ""), nil
}

// withParameters joins the parts of some SQL, with a parameter for each distinct constant. The first one gets $1.
func withParameters(parts []string, first string) string {
	parts, constants := slices.Clone(parts), []string{first}
	for i := 1; i < len(parts); i += 2 {
		if !slices.Contains(constants, parts[i]) {
			constants = append(constants, parts[i])
		}
		parts[i] = fmt.Sprintf(" $%d ", 1+slices.Index(constants, parts[i]))
	}
	return strings.Join(parts, "")
}

const (
	distinctError = "42P10"
	syntaxError   = "42601"
	groupingError = "42803"
)

// parameterType gives the type of a query's $1, less any domain. Where the server refuses the query, it gives text and the SQLSTATE.
func (s *Stream) parameterType(ctx context.Context, query string) (typ, refusal string, err error) {
	var description *pgconn.StatementDescription
	err = session.Try(ctx, s.tx, false, func() (err error) {
		description, err = s.tx.Conn().PgConn().Prepare(ctx, "", query, nil)
		return err
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"42", "22", "0A", "3F"}, pgErr.Code[:2]) {
		return "text", pgErr.Code, nil
	} else if err != nil {
		return "", "", err
	}
	err = s.tx.QueryRow(ctx, `WITH RECURSIVE type AS (
			SELECT oid, typbasetype FROM pg_type WHERE oid = $1 UNION ALL SELECT base.oid, base.typbasetype FROM type JOIN pg_type base ON base.oid = type.typbasetype)
		SELECT format_type(oid, -1) FROM type WHERE typbasetype = 0`, description.ParamOIDs[0]).Scan(&typ)
	return typ, "", err
}
