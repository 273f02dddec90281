package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source"
)

// RowColumn numbers the rows of a managed table.
const RowColumn = catalog.RowColumn

// maxColumns is PostgreSQL's limit, less RowColumn.
const maxColumns = 1599

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// StreamTable is a stream table as the database has it.
type StreamTable struct {
	ID     int32
	Config *config.Table
	// Name has a schema.
	Name catalog.Name
	// Existing is nil if there is no table of that name.
	Existing *catalog.Table
	// Managed is set if Couplet made the table, or is to make it.
	Managed bool
	// LastRow is the highest row number ever given.
	LastRow int64
}

// A column is one that the delivery feeds.
type column struct {
	name string
	// header, cell and sourceType are the source's. Cell is -1 if the source lacks the column.
	header     string
	cell       int
	sourceType string
	// constant is the value that scope gives, or nil.
	constant *string
	inScope  bool
	inKey    bool
	settings config.Column
	typ      catalog.Type
	// enum is the type that the cells are read as, where typ is its storage.
	enum *catalog.Type
	// unmarked is codec without the column's decimal and thousands marks.
	codec, unmarked *values.Codec
}

// Columns returns the stream table's names for the source's columns, then the constants of the scope.
// It leaves out those that a user-made table cannot take. A source with no columns stands for the last one.
func Columns(s StreamTable, layout source.Layout) ([]string, error) {
	columns, _, err := s.mapColumns(layout)
	return namesOf(columns), err
}

// writable lists the existing columns that a delivery can feed.
func (s StreamTable) writable() []string {
	if s.Existing == nil {
		return nil
	}
	return slices.DeleteFunc(s.Existing.ColumnNames(), func(name string) bool {
		return name == RowColumn || s.Existing.Column(name).Generated
	})
}

// mapColumns names the delivery's columns, and lists the headers that the table has no place for.
func (s StreamTable) mapColumns(layout source.Layout) (columns []*column, ignored []string, err error) {
	if len(layout.Columns) > maxColumns {
		return nil, nil, dataErrorf(failure.BadHeader, layout, " has %d columns, and a stream table can have %d; check its delimiter", len(layout.Columns), maxColumns)
	}
	headers, writable := s.headers(layout), s.writable()
	for i, name := range s.columnNames(headers, writable) {
		c := &column{name: name, header: headers[i], cell: -1}
		if len(layout.Columns) > 0 {
			c.cell, c.sourceType = i, layout.Columns[i].Type
		}
		switch other := findColumn(columns, name); {
		case !s.Managed && !slices.Contains(writable, name):
			ignored = append(ignored, c.header)
		case other == nil:
			columns = append(columns, c)
		case c.cell >= 0:
			return nil, nil, dataErrorf(failure.BadHeader, layout, ": columns %d and %d, %q and %q, would both be %q in the stream table; rename one of them, or add %s",
				other.cell+1, i+1, other.header, c.header, name, s.renaming(other, c, headers))
		}
	}
	if len(columns) == 0 && len(ignored) > 0 {
		return nil, nil, dataErrorf(failure.BadHeader, layout, ": none of its columns (%s) is in %s; check its header and delimiter", clip(quoteAll(ignored), 200), s.Name)
	}
	for _, scope := range s.Config.Scope {
		if columns, err = s.addScopeColumn(columns, scope, layout); err != nil {
			return nil, nil, err
		}
	}
	return s.addOptional(columns), ignored, nil
}

// headers gives every column of the source something to be called.
func (s StreamTable) headers(layout source.Layout) []string {
	if len(layout.Columns) == 0 {
		return append(s.writable(), slices.Sorted(maps.Keys(s.Config.Columns))...)
	}
	headers := make([]string, len(layout.Columns))
	for i, c := range layout.Columns {
		if headers[i] = c.Name; strings.TrimSpace(c.Name) == "" {
			headers[i] = fmt.Sprintf("column_%d", i+1)
		}
	}
	return headers
}

func (s StreamTable) addScopeColumn(columns []*column, scope config.ScopeColumn, layout source.Layout) ([]*column, error) {
	name := tableName(scope.Name, append(namesOf(columns), s.writable()...))
	if !s.Managed && !slices.Contains(s.writable(), name) {
		return nil, config.Errorf(s.Config.Line, "scope: %s has no column %q%s", s.Name, scope.Name, names.DidYouMean(scope.Name, s.writable()))
	}
	c := findColumn(columns, name)
	switch {
	case c == nil && scope.Constant == nil && len(layout.Columns) > 0:
		return nil, missingColumnError(layout, scope.Name, "scope", namesOf(columns))
	case c == nil:
		c = &column{name: name, header: name, cell: -1}
		columns = append(columns, c)
	case c.inScope:
		return nil, config.Errorf(s.Config.Line, "scope names the column %q twice", name)
	}
	c.inScope, c.constant = true, scope.Constant
	return columns, nil
}

// tableNames gives each header its column. A close match takes only a column that no header names outright.
func tableNames(headers, existing []string) []string {
	found := make([]string, len(headers))
	for i, header := range headers {
		if slices.Contains(existing, header) {
			found[i] = header
		} else {
			found[i] = newName(header)
		}
	}
	free := slices.DeleteFunc(slices.Clone(existing), func(name string) bool { return slices.Contains(found, name) })
	for i, header := range headers {
		if !slices.Contains(existing, found[i]) {
			found[i] = tableName(header, free)
		}
	}
	return found
}

func tableName(header string, existing []string) string {
	if name, ok := names.Match(header, existing); ok {
		return name
	}
	return newName(header)
}

// newName keeps a header such as "#", which has no snake case, as it is.
func newName(header string) string {
	name := names.Snake(header)
	if name == "" {
		name = strings.TrimSpace(header)
	}
	if slices.Contains(systemColumns, name) {
		name += "_"
	}
	return sqltext.Fit(name)
}

func findColumn(columns []*column, name string) *column {
	if i := slices.IndexFunc(columns, func(c *column) bool { return c.name == name }); i >= 0 {
		return columns[i]
	}
	return nil
}

func namesOf(columns []*column) []string {
	return each(columns, func(c *column) string { return c.name })
}

// codecFor returns the codec for a cell. The column's decimal and thousands marks apply to strings, not to the source's own numbers.
func (c *column) codecFor(cell *source.Cell) *values.Codec {
	if cell.Number {
		return c.unmarked
	}
	return c.codec
}
