package install

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

var (
	//go:embed reader.sql
	readerSQL string
	//go:embed facts.sql
	factsSQL string
	//go:embed uses.sql
	usesSQL string
)

// findSource works out what a couple reads.
func (s *Stream) findSource(ctx context.Context, m *member) (err error) {
	cfg, in := m.input.Config, &m.input
	in.Stream = sqlgen.Stream{
		TableID: m.table.State.ID, Name: m.stream.Name, Snapshot: m.table.State.Load == config.Snapshot,
		Key: m.table.State.Key, SearchPath: m.stream.SearchPath, Timezone: m.stream.Timezone,
	}
	own := m.stream.ID == s.State.ID
	var table *catalog.Table
	switch from := cfg.From; {
	case own && m.table.readBy(cfg):
		if table = m.table.relation; table == nil && m.table.Config.Source.None {
			return config.Errorf(cfg.Line, "couple %s: there is no stream table %s to read; create it, or give the couple a from", cfg.Name, m.table.name)
		} else if table == nil {
			return fmt.Errorf("the stream table %s does not exist yet; refresh the stream first", m.table.name)
		}
	case from.IsStreamTable():
		table, err = s.lookUp(ctx, cfg, m.table.State.Relation().String(), cfg.Line)
	case from.Relation != "":
		table, err = s.lookUp(ctx, cfg, from.Relation, cfg.Line)
		if missing, ok := errors.AsType[*config.Error](err); ok && m.stored == nil && !strings.HasSuffix(missing.Error(), "?") {
			missing.Problems[0].Message += "; if it is to be a view of stream tables, make those first with couplet run --refresh-only"
		}
	case from.Query != "":
		err = s.describeQuery(ctx, m, "("+from.Query+")")
	default:
		args := make([]string, len(from.Args))
		for i, arg := range from.Args {
			if args[i] = "NULL"; arg != nil {
				args[i] = sqltext.Literal(*arg)
			}
		}
		err = s.describeQuery(ctx, m, "(SELECT * FROM "+catalog.ParseName(from.Function).SQL()+"("+strings.Join(args, ", ")+"))")
	}
	if err != nil {
		return err
	}
	if table != nil {
		in.Source = tableSource(table)
		in.Source.StreamTable = own && table == m.table.relation || !own && table.Name == m.table.State.Relation()
		in.Source.Managed = in.Source.StreamTable && (own && m.table.managed || !own && m.table.State.Managed)
		if in.Source.StreamTable {
			in.Source.Absent, m.table.relation = m.table.absent, table
		}
		in.Source.Addressable = in.Source.StreamTable && (table.Kind == "r" || table.Kind == "p")
	}
	// A hidden constant has a fixed type, and the digest does not cover every column that it may be compared with.
	if own && m.stored != nil && s.parseHidden(ctx, m.stored.Layout.Hidden) != nil {
		m.stored.Digest = ""
	}
	for _, name := range m.table.State.Scope {
		column, _ := names.Match(name, in.Source.Columns)
		in.Stream.Scope = append(in.Stream.Scope, column)
	}
	return nil
}

func tableSource(table *catalog.Table) sqlgen.Source {
	source := sqlgen.Source{SQL: table.SQL(), Alias: sqltext.Ident(table.Name.Name), Types: map[string]string{}}
	for _, column := range table.Columns {
		if column.Name != sqlgen.RowColumn {
			source.Columns = append(source.Columns, column.Name)
		}
		source.Types[column.Name] = column.Type.Builtin
	}
	return source
}

func (s *Stream) describeQuery(ctx context.Context, m *member, sql string) error {
	source := sqlgen.Source{SQL: sql, Alias: "source", Types: map[string]string{}}
	fields, err := s.prepare(ctx, "SELECT * FROM "+sql+" AS source")
	if err != nil {
		return sqlProblem(m.input.Config, m.input.Config.Line, "from", err)
	}
	for _, field := range fields {
		if slices.Contains(source.Columns, field.Name) {
			return config.Errorf(m.input.Config.Line, "couple %s: from gives two columns named %q; rename one with AS", m.input.Config.Name, field.Name)
		}
		source.Columns = append(source.Columns, field.Name)
		if t, ok := s.tx.Conn().TypeMap().TypeForOID(field.DataTypeOID); ok {
			source.Types[field.Name] = t.Name
		}
	}
	m.input.Source = source
	return nil
}

// prepare has the server parse a query without running it.
func (s *Stream) prepare(ctx context.Context, sql string) (fields []pgconn.FieldDescription, err error) {
	err = session.Try(ctx, s.tx, false, func() error {
		description, err := s.tx.Conn().PgConn().Prepare(ctx, "", sql, nil)
		if err == nil {
			fields = description.Fields
		}
		return err
	})
	return fields, err
}

// sqlProblem turns the server's complaint about a piece of SQL into a problem of the configuration.
func sqlProblem(cfg *config.Couple, line int, place string, err error) error {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !slices.Contains([]string{"42", "22", "0A", "3F"}, pgErr.Code[:2]) || pgErr.Code == "42501" {
		return err
	}
	return config.Errorf(line, "couple %s: %s: %s", cfg.Name, place, strings.TrimSpace(pgErr.Message+". "+pgErr.Hint))
}

var (
	// The server turns these into constants as it parses them, so its tree does not show the clock.
	clockLiteral = regexp.MustCompile(`(?i)'\s*(now|today|tomorrow|yesterday)\b`)
	quotedName   = regexp.MustCompile(`"(.*)"|\.(\S+) `)
)

// probe asks the server about a couple's expressions.
func (s *Stream) probe(ctx context.Context, m *member) (sqlgen.Facts, error) {
	cfg, source := m.input.Config, m.input.Source
	from := " FROM " + source.SQL + " AS " + source.Alias
	facts := sqlgen.Facts{Deterministic: true}
	var failures []error
	var compared, all []string
	for _, e := range sqlgen.Expressions(cfg) {
		selection := "SELECT (" + e.SQL + ") IS NULL"
		if !e.Compared {
			if _, err := s.prepare(ctx, selection); err == nil {
				facts.Closed = append(facts.Closed, e.SQL)
				continue
			}
		}
		if _, err := s.prepare(ctx, selection+from); err != nil {
			failures = append(failures, s.expressionProblem(m, e, err))
		}
		if all = append(all, "("+e.SQL+") IS NULL"); e.Compared {
			compared = append(compared, "("+e.SQL+") IS NULL")
			facts.Deterministic = facts.Deterministic && !clockLiteral.MatchString(e.SQL)
		}
	}
	if len(failures) > 0 {
		return facts, errors.Join(failures...)
	}
	var err error
	if facts.Uses, err = s.findUses(ctx, m); err != nil || len(all) == 0 || !source.StreamTable {
		return facts, err
	}
	err = session.Try(ctx, s.tx, true, func() error {
		view := func(name string, list []string) string {
			return "CREATE TEMP VIEW " + name + " AS SELECT ARRAY[" + strings.Join(append(list, "true"), ", ") + "]" + from + ";"
		}
		if _, err := s.tx.Exec(ctx, view("couplet_compared", compared)+view("couplet_all", all)); err != nil {
			return err
		}
		var deterministic bool
		err := s.tx.QueryRow(ctx, factsSQL, source.SQL).Scan(&deterministic, &facts.Reads)
		facts.Deterministic = facts.Deterministic && deterministic
		return err
	})
	return facts, err
}

// findUses asks the server what a couple's source and its where refer to, besides a stream table that Couplet made for it.
func (s *Stream) findUses(ctx context.Context, m *member) (uses sqlgen.Uses, err error) {
	source, where := m.input.Source, m.input.Config.Where
	var own uint32
	if source.Managed {
		if own = m.table.relation.OID; where == "" {
			return uses, nil
		}
	}
	err = session.Try(ctx, s.tx, true, func() error {
		view := fmt.Sprintf("CREATE TEMP VIEW couplet_rows AS SELECT (%s) IS NULL FROM %s AS %s", cmp.Or(where, "true"), source.SQL, source.Alias)
		if _, err := s.tx.Exec(ctx, view); err != nil {
			return sqlProblem(m.input.Config, m.input.Config.Line, "from", err)
		}
		return s.tx.QueryRow(ctx, usesSQL, own).Scan(&uses)
	})
	return uses, err
}

func (s *Stream) expressionProblem(m *member, e sqlgen.Expression, err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42703" && !strings.Contains(strings.ToLower(e.SQL), "select") {
		if name := quotedName.FindStringSubmatch(pgErr.Message); name != nil {
			return &sqlgen.MissingColumnError{Couple: m.input.Config.Name, Column: name[1] + name[2], Line: e.Line, Have: m.input.Source.Columns}
		}
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42883" && m.input.Source.Managed {
		pgErr.Hint = "A column that is not copied as it is stays text: cast it, or give it a type under the stream's columns"
	}
	return sqlProblem(m.input.Config, e.Line, e.Place, err)
}

// verify has the server parse what was generated from the configuration, so that a mistake is reported with its line.
func (s *Stream) verify(ctx context.Context, m *member) error {
	spec, cfg := m.spec, m.input.Config
	query, err := spec.Query()
	if err != nil {
		return err
	}
	if _, err := s.prepare(ctx, query); err != nil {
		failures := []error{}
		for _, f := range spec.Inputs() {
			if _, err := s.prepare(ctx, "SELECT "+f.Expr+" FROM "+spec.Source.SQL+" AS "+spec.Source.Alias); err != nil {
				failures = append(failures, sqlProblem(cfg, cfg.Line, "column "+f.Column, err))
			}
		}
		if len(failures) == 0 {
			return sqlProblem(cfg, cfg.Line, "where", err)
		}
		return errors.Join(failures...)
	}
	for i, w := range slices.Concat(spec.Set, spec.OnInsert) {
		sql := "SELECT " + w.SQL
		if i < len(spec.Set) {
			sql += " FROM " + spec.Target.SQL()
		}
		if _, err := s.prepare(ctx, sql); err != nil {
			return sqlProblem(cfg, cfg.Line, "column "+w.Column, err)
		}
	}
	return s.hideVariables(ctx, spec)
}
