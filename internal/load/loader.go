package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// A Loader loads deliveries that have one layout into one stream table.
type Loader struct {
	// table follows the database as SetUp and Load change it.
	table   StreamTable
	layout  source.Layout
	state   storedState
	columns []*column
	// scope holds those of columns that divide the table, in the order of the configuration.
	scope []*column
	// key holds an upsert's: the constants of the scope, then the columns under key.
	key []*column
	// unstored holds the columns that deleted_when needs and a user-made table lacks.
	unstored []*column
	ignored  []string
	absent   []string
	// missingIndexes are built after the first COPY, which is faster than keeping them up during it.
	missingIndexes [][]string
	// keyMissing is set while a managed table lacks its index on the key, and empty from its creation to its first Load.
	keyMissing, empty bool
}

// NewLoader decides what the stream table must look like to take a source, and changes nothing.
// Wanted gives, by their names in the stream table, the types that columns are copied to.
func NewLoader(ctx context.Context, tx pgx.Tx, s StreamTable, layout source.Layout, wanted map[string][]catalog.Type) (*Loader, error) {
	if err := s.checkTable(); err != nil {
		return nil, err
	}
	l := &Loader{table: s, layout: layout, empty: s.Existing == nil}
	if len(layout.Columns) == 0 && !s.Config.AllowEmpty && !l.upsert() {
		return nil, emptyError(layout)
	}
	var err error
	if l.columns, l.ignored, err = s.mapColumns(layout); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		// With no header to go by, the table gets what the couples read.
		if len(layout.Columns) == 0 && s.Managed && name != RowColumn && findColumn(l.columns, name) == nil {
			l.columns = append(l.columns, &column{name: name, header: name, cell: -1})
		}
	}
	for _, scope := range s.Config.Scope {
		l.scope = append(l.scope, findColumn(l.columns, tableName(scope.Name, namesOf(l.columns))))
	}
	if err := l.findKey(); err != nil {
		return nil, err
	}
	if err := l.assignSettings(); err != nil {
		return nil, err
	}
	if l.state, err = s.readState(ctx, tx.Conn(), l.typeNames()); err != nil {
		return nil, err
	}
	var problems config.Error
	for _, c := range l.sentColumns() {
		if err := l.chooseTypeAndCodec(c, wanted[c.name]); err != nil {
			problems.Addf(max(c.settings.Line, s.Config.Line), "column %q: %v", c.name, err)
		}
	}
	if err := problems.OrNil(); err != nil {
		return nil, err
	}
	l.absent = slices.DeleteFunc(s.writable(), func(name string) bool {
		return findColumn(l.columns, name) != nil || slices.Contains(l.Drops(), name) || !s.Managed && (l.tableChanged() || !slices.Contains(l.state.Fed, name))
	})
	return l, nil
}

func (s StreamTable) checkTable() error {
	switch {
	case s.Existing == nil:
	case s.Existing.Kind != "r" && s.Existing.Kind != "p":
		return config.Errorf(s.Config.Line, "%s is not a table, so it cannot be loaded; name another under table", s.Name)
	case !s.Managed && s.Existing.Column(RowColumn) != nil:
		return config.Errorf(s.Config.Line, "Couplet made %s for another stream, or for an earlier setting of this one; drop it, or name another under table", s.Name)
	case s.Managed && s.Existing.Column(RowColumn) == nil:
		return fmt.Errorf("%s has lost its column %s; drop the table, and the next run makes it anew", s.Name, RowColumn)
	}
	return nil
}

func emptyError(layout source.Layout) error {
	what := "has no rows"
	if len(layout.Columns) == 0 {
		what = "is empty"
	}
	return dataErrorf(failure.EmptyDelivery, layout, " %s; if that is a valid delivery, set allow_empty: true on the stream", what)
}

// assignSettings gives each column its entry under columns.
func (l *Loader) assignSettings() error {
	known := append(namesOf(l.sentColumns()), l.table.writable()...)
	slices.Sort(known)
	known = slices.Compact(known)
	taken := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(l.table.Config.Columns)) {
		settings, name := l.table.Config.Columns[key], tableName(key, known)
		if _, ignored := names.Match(key, slices.Concat(l.ignored, l.table.Config.Ignore)); !ignored && !slices.Contains(known, name) && len(l.layout.Columns) > 0 {
			// This is no DataError: the name may be misspelled, and then every delivery lacks it.
			return fmt.Errorf("%s has no column %q, which the stream lists under columns%s\nif a delivery may lack it, add optional: true there",
				l.layout.Name, cmp.Or(settings.From, key), names.DidYouMean(key, known))
		}
		if other, ok := taken[name]; ok {
			return config.Errorf(settings.Line, "columns: %q and %q are the same column", other, key)
		}
		taken[name] = key
		if c := findColumn(l.sentColumns(), name); c != nil {
			c.settings = settings
		}
	}
	return nil
}

// chooseTypeAndCodec gives a column its type and its codec.
func (l *Loader) chooseTypeAndCodec(c *column, wanted []catalog.Type) (err error) {
	if c.typ, err = l.chooseType(c, wanted); err != nil {
		return err
	}
	utc := l.state.Timezone == "UTC" || l.state.Timezone == "Etc/UTC"
	settings := values.Settings{Format: c.settings.Format, Decimal: c.settings.Decimal, Thousands: c.settings.Thousands, UTC: utc}
	settings.Years, settings.Currency, settings.RemoveNUL = c.settings.Years, c.settings.Currency, c.settings.NUL != ""
	own := l.state.Types[c.sourceType]
	settings.Typed = own != nil && own.Plain == c.typ.Plain
	unmarked := settings
	if unmarked.Decimal, unmarked.Thousands = "", ""; own != nil && values.IsNumber(*own) {
		settings = unmarked // the source has numbers, not spellings of them
	}
	if values.IsNumber(c.typ) {
		unmarked.Decimal = "." // so that 7.000 is seven
	}
	read := *cmp.Or(c.enum, &c.typ)
	if c.unmarked, err = values.New(read, unmarked); err != nil {
		return err
	}
	if c.codec, err = values.New(read, settings); err != nil {
		return err
	}
	if c.codec.InfersMark = c.codec.InfersMark && (own == nil || !values.IsNumber(*own)) && c.constant == nil; c.constant == nil {
		return nil
	}
	text, _, err := c.codec.Append(nil, []byte(*c.constant), values.Text)
	if err != nil {
		return fmt.Errorf("the scope's value %q %w", *c.constant, err)
	}
	if len(text) == 0 {
		return errors.New("the scope's value is empty")
	}
	return nil
}

// constantText is the constant as the server reads it. NewLoader has checked it.
func (c *column) constantText() string {
	text, _, _ := c.codec.Append(nil, []byte(*c.constant), values.Text)
	return string(text)
}

// Absent lists the columns of a managed table that this delivery lacks or, for a user-made table,
// those that the last delivery had. If the run goes on, they are NULL or their default in new rows.
func (l *Loader) Absent() []string { return l.absent }

// Retypes reports whether SetUp will change the type of an existing column.
func (l *Loader) Retypes() bool { return slices.ContainsFunc(l.columns, l.retyped) }

func (l *Loader) retyped(c *column) bool {
	existing := l.existing(c)
	return existing != nil && existing.Type.Declared != c.typ.Declared
}

func (l *Loader) existing(c *column) *catalog.Column {
	if l.table.Existing == nil {
		return nil
	}
	return l.table.Existing.Column(c.name)
}

// tableChanged reports whether the stream's last run had another table, or none.
func (l *Loader) tableChanged() bool {
	return l.table.Existing == nil || l.state.Recorded != l.table.Name || l.state.Managed != l.table.Managed
}

func (l *Loader) snapshot() bool { return l.table.Config.Load != config.Append && !l.upsert() }
