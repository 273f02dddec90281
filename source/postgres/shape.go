package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

const (
	moneyOID      = 790
	moneyArrayOID = 791
)

// shape is what a table or query holds.
type shape struct {
	from string
	// stored is set for a table, as opposed to a view or a query.
	stored  bool
	layout  source.Layout
	columns []column
}

type column struct {
	// expression selects the column, which then has the type oid.
	expression string
	oid        uint32
}

const findTable = `
SELECT t.oid::pg_catalog.regclass::text, COALESCE(c.relkind IN ('r', 'p', 'm'), false)
FROM (SELECT COALESCE(to_regclass($1), to_regclass($2))::oid) t (oid) LEFT JOIN pg_catalog.pg_class c USING (oid)`

// The types whose names begin with reg stand for objects of the source's catalog.
const nameTypes = `
SELECT CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype IN ('b', 'r', 'm') AND t.typname !~ '^_?(reg|pg_|record|aclitem)'
            THEN format_type(t.oid, c.modifier) ELSE '' END
FROM unnest($1::text::oid[], $2::text::int4[]) WITH ORDINALITY c (type, modifier, n) JOIN pg_catalog.pg_type t ON t.oid = c.type
ORDER BY c.n`

func (b *backend) Discover(ctx context.Context) (source.Layout, error) {
	if b.shape != nil {
		return b.shape.layout, nil
	}
	err := b.briefly(ctx, func(c *conn) (err error) {
		b.shape, err = describe(c, b.opts)
		return err
	})
	if err != nil {
		return source.Layout{}, err
	}
	return b.shape.layout, nil
}

// briefly lends fn a transaction.
func (b *backend) briefly(ctx context.Context, fn func(*conn) error) error {
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	defer c.finish()
	if err = c.exec(c.quiet, c.begin()); err == nil {
		err = fn(c)
	}
	return c.preferCancellation(err)
}

func describe(c *conn, opts database.Options) (*shape, error) {
	s := &shape{from: database.Subquery(opts.Query), layout: source.Layout{Name: opts.Name()}}
	if opts.Table != "" {
		if err := s.find(c, opts.Table); err != nil {
			return nil, err
		}
	}
	statement, err := c.PgConn().Prepare(c.quiet, "", "SELECT * FROM "+s.from, nil)
	if err != nil {
		return nil, err
	}
	if len(statement.ParamOIDs) > 0 {
		return nil, errors.New("query cannot have a parameter; the one with $1 belongs in updates_query")
	}
	var oids, modifiers []string
	for _, field := range statement.Fields {
		col := columnFor(field)
		s.columns = append(s.columns, col)
		oids, modifiers = append(oids, fmt.Sprint(col.oid)), append(modifiers, fmt.Sprint(field.TypeModifier))
	}
	var types []string
	err = c.QueryRow(c.quiet, "SELECT ARRAY("+nameTypes+")", "{"+strings.Join(oids, ",")+"}", "{"+strings.Join(modifiers, ",")+"}").Scan(&types)
	if err != nil {
		return nil, err
	}
	for i, field := range statement.Fields {
		s.layout.Columns = append(s.layout.Columns, source.Column{Name: field.Name, Type: types[i]})
	}
	s.layout.Dialect = "postgres 1 " + strings.Join(oids, ",")
	return s, nil
}

func (s *shape) find(c *conn, table string) error {
	var quoted []string
	for _, part := range strings.SplitN(table, ".", 2) {
		quoted = append(quoted, sqltext.Ident(part))
	}
	var name *string
	if err := c.QueryRow(c.quiet, findTable, strings.Join(quoted, "."), sqltext.Ident(table)).Scan(&name, &s.stored); err != nil {
		return err
	}
	if name == nil {
		return fmt.Errorf("the source has no table %q; write its name as in the catalog, with its schema if that is not on the search path", table)
	}
	s.from = *name
	return nil
}

// columnFor turns money into numeric, since its spelling and its scale depend on the server's locale.
func columnFor(field pgconn.FieldDescription) column {
	name := sqltext.Ident(field.Name)
	switch field.DataTypeOID {
	case moneyOID:
		return column{name + "::pg_catalog.numeric", pgtype.NumericOID}
	case moneyArrayOID:
		return column{name + "::pg_catalog.numeric[]", pgtype.NumericArrayOID}
	}
	return column{name, field.DataTypeOID}
}

var markers = map[uint32]database.Marker{
	pgtype.TimestamptzOID: {Kind: database.Instant, Parameter: "$1::timestamptz"},
	pgtype.TimestampOID:   {Kind: database.Wall, Parameter: "$1::timestamp"},
	pgtype.DateOID:        {Kind: database.Wall, Parameter: "$1::date"},
	pgtype.Int2OID:        {Kind: database.Number, Parameter: "$1"},
	pgtype.Int4OID:        {Kind: database.Number, Parameter: "$1"},
	pgtype.Int8OID:        {Kind: database.Number, Parameter: "$1"},
	pgtype.NumericOID:     {Kind: database.Number, Parameter: "$1"},
	pgtype.Float4OID:      {Kind: database.Number, Parameter: "$1"},
	pgtype.Float8OID:      {Kind: database.Number, Parameter: "$1"},
}

func (b *backend) Marker(ctx context.Context) (marker database.Marker, err error) {
	if b.opts.Cursor == "" {
		err = b.briefly(ctx, func(c *conn) error {
			marker, err = parameterOf(c, b.opts.UpdatesQuery)
			return err
		})
		b.timed = true
		return marker, err
	}
	i := slices.IndexFunc(b.shape.layout.Columns, func(c source.Column) bool { return c.Name == b.opts.Cursor })
	marker, ok := markers[b.shape.columns[i].oid]
	if !ok {
		return marker, fmt.Errorf("cursor %q is not a time, a date or a number; choose another column, or cast it in a query", b.opts.Cursor)
	}
	marker.Column, b.timed = b.shape.columns[i].expression, marker.Kind != database.Number
	return marker, nil
}

func parameterOf(c *conn, query string) (database.Marker, error) {
	statement, err := c.PgConn().Prepare(c.quiet, "", query, nil)
	if err != nil {
		return database.Marker{}, fmt.Errorf("updates_query: %w", err)
	}
	if len(statement.ParamOIDs) == 1 {
		if marker, ok := markers[statement.ParamOIDs[0]]; ok && marker.Kind != database.Number {
			return marker, nil
		}
	}
	return database.Marker{}, errors.New("updates_query must have one parameter, a time, as in WHERE updated_at >= $1")
}

// arguments marks a time as UTC. The types that have no zone ignore the mark.
func (b *backend) arguments(args []string) (values [][]byte) {
	for _, arg := range args {
		if b.timed {
			arg += "+00"
		}
		values = append(values, []byte(arg))
	}
	return values
}
