// Package catalog reads what PostgreSQL knows about tables: columns, types, constraints and privileges.
package catalog

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// RowColumn numbers the rows of a stream table that Couplet made.
const RowColumn = "_couplet_row"

// Name names a table. An empty Schema leaves the choice to the search path.
type Name struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// ParseName reads a name as the configuration writes it: as in the catalog, with an optional schema.
func ParseName(text string) Name {
	if schema, name, ok := strings.Cut(text, "."); ok {
		return Name{Schema: schema, Name: name}
	}
	return Name{Name: text}
}

// SQL is the quoted name.
func (n Name) SQL() string {
	if n.Schema == "" {
		return sqltext.Ident(n.Name)
	}
	return sqltext.Ident(n.Schema) + "." + sqltext.Ident(n.Name)
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Table is a table, view or foreign table.
type Table struct {
	Name
	OID uint32 `json:"oid"`
	// Kind is pg_class.relkind.
	Kind    string   `json:"kind"`
	Columns []Column `json:"columns"`
	Indexes []Index  `json:"indexes"`
	// ForeignKeys are the table's references to other tables, not references to it.
	ForeignKeys []ForeignKey `json:"foreign_keys"`
	// Triggers reports whether a trigger or rule can change what an insert or update stores.
	Triggers bool `json:"triggers"`
}

// Column is one column of a table.
type Column struct {
	Name    string `json:"name"`
	Number  int    `json:"number"`
	Type    Type   `json:"type"`
	NotNull bool   `json:"not_null"`
	// Default is an SQL expression, or empty. ConstantDefault is set if it always has the same value.
	Default         string `json:"default"`
	ConstantDefault bool   `json:"constant_default"`
	Generated       bool   `json:"generated"`
	// Uses names the columns that a generated one is computed from.
	Uses []string `json:"uses"`
	// Identity is pg_attribute.attidentity: "a" for always, "d" for by default, or empty.
	Identity string `json:"identity"`
	// Sequence is the quoted name of the sequence that supplies the default, or empty.
	Sequence string `json:"sequence"`
}

// Type is a column's type. Its names are quoted, ready for use in SQL.
type Type struct {
	// Declared is the type as in CREATE TABLE: a domain, or character varying(3).
	Declared string `json:"declared"`
	// Sized is Declared with domains resolved, also those of an array's elements.
	Sized string `json:"sized"`
	// Plain is Sized without length or precision.
	Plain string `json:"plain"`
	// Builtin is the pg_type.typname of Plain if that is in pg_catalog (int4, _text), and empty otherwise.
	Builtin string `json:"builtin"`
	// Modifier is Sized's typmod, or -1.
	Modifier int  `json:"modifier"`
	Enum     bool `json:"enum"`
	// Labels gives the oid of each label of an enum, or of the enum that an array holds. Renaming a label keeps its oid.
	Labels map[string]uint32 `json:"labels,omitempty"`
	// Collation is the quoted name of a collation other than the default, or empty.
	Collation string `json:"collation"`
	// Nondeterministic is set if that collation calls different strings equal.
	Nondeterministic bool `json:"nondeterministic"`
}

// Storage is the type in which Couplet keeps the values of t. An enum's are text, so that the enum can be dropped.
func (t Type) Storage() Type {
	switch {
	case t.Labels == nil:
		return t
	case t.Enum:
		return Type{Declared: "text", Sized: "text", Plain: "text", Builtin: "text", Modifier: -1}
	}
	return Type{Declared: "text[]", Sized: "text[]", Plain: "text[]", Builtin: "_text", Modifier: -1}
}

// Index is a valid index.
type Index struct {
	Name string `json:"name"`
	// Keys are SQL expressions over the table's columns.
	Keys []string `json:"keys"`
	// Columns has an element for each key: the column's name, or empty for an expression.
	Columns []string `json:"columns"`
	// Uses names every column that the keys or the predicate read.
	Uses             []string `json:"uses"`
	Predicate        string   `json:"predicate"`
	Unique           bool     `json:"unique"`
	Primary          bool     `json:"primary"`
	Deferrable       bool     `json:"deferrable"`
	NullsNotDistinct bool     `json:"nulls_not_distinct"`
	// Operators has one for each key of an exclusion constraint, as OPERATOR(pg_catalog.&&). It is nil for any other index.
	Operators []string `json:"operators"`
}

// ForeignKey is a reference from Child to Parent.
type ForeignKey struct {
	Name          string   `json:"name"`
	Child         Name     `json:"child"`
	Columns       []string `json:"columns"`
	Parent        Name     `json:"parent"`
	ParentOID     uint32   `json:"parent_oid"`
	ParentColumns []string `json:"parent_columns"`
}

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// ColumnNames lists the columns in order.
func (t *Table) ColumnNames() []string {
	list := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		list[i] = c.Name
	}
	return list
}

// UniqueOn reports whether an index keeps any two rows from agreeing in all of columns.
func (t *Table) UniqueOn(columns []string) bool { return t.UniqueAmong(columns, "") }

// UniqueAmong is UniqueOn for the rows that meet a condition, which must be spelled as the server spells an index's predicate.
func (t *Table) UniqueAmong(columns []string, condition string) bool {
	return slices.ContainsFunc(t.Indexes, func(index Index) bool {
		outside := func(c string) bool { return !slices.Contains(columns, c) }
		return index.Unique && (index.Predicate == "" || index.Predicate == condition) && !slices.ContainsFunc(index.Columns, outside)
	})
}

// IndexedOn reports whether an index starts with one of columns.
func (t *Table) IndexedOn(columns []string) bool { return t.IndexedAmong(columns, "") }

// IndexedAmong is IndexedOn for the rows that meet a condition, as in UniqueAmong.
func (t *Table) IndexedAmong(columns []string, condition string) bool {
	return slices.ContainsFunc(t.Indexes, func(index Index) bool {
		return (index.Predicate == "" || index.Predicate == condition) && slices.Contains(columns, index.Columns[0])
	})
}

//go:embed describe.sql
var describeSQL string

// Describe reads a table, or returns nil if there is none of that name.
func Describe(ctx context.Context, tx pgx.Tx, name Name) (*Table, error) {
	tables, err := DescribeAll(ctx, tx, []Name{name})
	return tables[name], err
}

// DescribeAll reads several tables in one query, since most of the cost is planning it.
func DescribeAll(ctx context.Context, tx pgx.Tx, list []Name) (map[Name]*Table, error) {
	quoted := make([]string, len(list))
	for i, name := range list {
		if len(name.Name) > sqltext.MaxName || len(name.Schema) > sqltext.MaxName {
			return nil, fmt.Errorf("the name %q is longer than PostgreSQL's limit of %d bytes", name, sqltext.MaxName)
		}
		quoted[i] = name.SQL()
	}
	rows, _ := tx.Query(ctx, describeSQL, quoted)
	found, err := pgx.CollectRows(rows, pgx.RowTo[*Table])
	if err != nil {
		return nil, fmt.Errorf("reading the definition of %s: %w", strings.Trim(fmt.Sprint(list), "[]"), err)
	}
	tables := map[Name]*Table{}
	for i, table := range found {
		tables[list[i]] = table
	}
	return tables, nil
}

// Suggest returns names.DidYouMean for a table that does not exist.
func Suggest(ctx context.Context, tx pgx.Tx, name string) (string, error) {
	var candidates []string
	err := tx.QueryRow(ctx, `SELECT ARRAY(
		SELECT CASE WHEN pg_table_is_visible(c.oid) AND strpos($1, '.') = 0 THEN relname ELSE nspname || '.' || relname END
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema', 'couplet') ORDER BY 1)`, name).Scan(&candidates)
	return names.DidYouMean(name, candidates), err
}
