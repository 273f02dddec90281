// Package scaffold proposes a stream's configuration from its data and the live schema.
package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// Input is what a draft is made from.
type Input struct {
	// Open opens the source with some settings added to the user's, and returns the YAML for that, on one line.
	Open func(context.Context, source.Setting) (data source.DataSet, yaml string, err error)
	// IsFile is set if the source has the keys of a file. Given lists those that the user gave.
	IsFile bool
	Given  []string
	// NoHeader makes the draft list every column, since the list is what names the cells.
	NoHeader bool
	// Name is the couple's, and Target its table as the user wrote it. Table is nil if that does not exist.
	Name, Target string
	Table        *catalog.Table
	// Handle, if not empty, is the user's choice.
	Handle []string
}

// Result is a drafted stream.
type Result struct {
	// YAML holds the stream's keys.
	YAML string
	// CreateTable is set if the target does not exist.
	CreateTable string
	Rows        int64
	// ToDo lists the problems that would stop a run, and Notes those that are worth checking.
	ToDo, Notes []string
}

// column is one column of the source.
type column struct {
	// name is the stream table's, and header and sourceType are the source's.
	name, header, sourceType string
	index                    int
	// match is the target's column that matches by name, or nil.
	match *catalog.Column

	guesser *values.Guesser
	guess   values.Guess
	// latest is the last value that the guesser got, and latestRow its row's number.
	latest    []byte
	latestRow int64
	// codec encodes equal values, such as 7 and 007, as equal bytes. It is nil if comparing the text is enough.
	codec *values.Codec
	// nulls counts empty cells, and firstNull is the line of the first.
	nulls, firstNull int64
	// invalid is the first cell that shows an error in place of a value, and invalidLine its line.
	invalid     string
	invalidLine int64
	hasNUL      bool
	padding     padding
	// sample holds the first distinct values, where a lookup may need them.
	sample map[string]bool
}

// mapping fills a column of the target.
type mapping struct {
	to     *catalog.Column
	from   *column
	lookup *lookup
	// insertOnly puts the column under on_insert.
	insertOnly bool
}

type drafter struct {
	Input
	Result
	tx pgx.Tx
	// added are the settings that this reading has besides the user's, and sourceYAML has them all.
	added      source.Setting
	sourceYAML string
	// stopped is the fault in the data that ended the reading early.
	stopped error
	bad     badRows
	// digest differs between readings whose cells do.
	digest uint64
	// top has the first two records.
	top    [][]string
	damage damage

	layout  source.Layout
	columns []*column
	hashes  *hashes
	sample  rowSample
	// keyChecks caches results, to avoid a second pass over the hashes.
	keyChecks map[string]keyCheck

	// softDeletes is true for the name of each partial index that can give target_where.
	softDeletes map[string]bool

	// setOnInsert is true for each column that a trigger fills in a new row.
	setOnInsert map[string]bool
	// sameIDs is set if the table is to have the source's values in the columns that it would number itself.
	sameIDs bool

	mappings []*mapping
	handle   []*mapping
	// reason says why the handle was chosen.
	reason   string
	distinct bool
	// noSchema is set if the schema of a target that does not exist is missing too.
	noSchema bool
	// remarks are comments on the target's columns that are not synced.
	remarks []string
	// unused names the source's columns that nothing reads.
	unused []string
}

// Stream drafts a stream with one couple. It only reads from the database.
func Stream(ctx context.Context, tx pgx.Tx, in Input) (*Result, error) {
	if in.Table != nil && in.Table.Kind != "r" && in.Table.Kind != "p" {
		return nil, config.Errorf(0, "%s is not a table; give --target a table", in.Target)
	}
	d, err := readBest(ctx, tx, in)
	if err != nil {
		return nil, err
	}
	defer d.hashes.close()
	d.explainSettings()
	d.reviewRows()
	if in.Table == nil {
		if err := d.designTable(ctx); err != nil {
			return nil, err
		}
	}
	for _, c := range d.columns {
		if c.match != nil && !c.match.Generated {
			d.mappings = append(d.mappings, &mapping{to: c.match, from: c})
		}
	}
	if err := d.proposeLookups(ctx); err != nil {
		return nil, err
	}
	if err := d.leaveToTriggers(ctx); err != nil {
		return nil, err
	}
	if len(d.mappings) == 0 {
		return nil, fmt.Errorf("%s: none of its columns (%s) is named like one of %s (%s); check --target, or name the cells in order with --columns, and pass the header with --skip 1",
			d.layout.Name, headers(d.columns), in.Target, shortList(d.Table.ColumnNames()))
	}
	if err := d.chooseHandle(ctx); err != nil {
		return nil, err
	}
	d.reviewIDs()
	d.review()
	if in.Table == nil {
		d.CreateTable = d.createTable()
	}
	d.YAML = d.render()
	return &d.Result, nil
}

func (d *drafter) matchColumns(ctx context.Context, data source.DataSet) (err error) {
	if d.layout, err = data.Discover(ctx); err != nil {
		return err
	}
	if len(d.layout.Columns) == 0 {
		return d.unreadablef("%s is empty, so there is nothing to draft from", d.layout.Name)
	}
	own, err := load.Columns(load.StreamTable{Config: &config.Table{}, Managed: true}, d.layout)
	if err != nil {
		return err
	}
	for i, c := range d.layout.Columns {
		d.columns = append(d.columns, &column{name: own[i], header: c.Name, sourceType: c.Type, index: i})
	}
	if d.Table == nil {
		return nil
	}
	for _, c := range d.columns {
		// The match must hold both ways, or two columns could claim one.
		if to, ok := names.Match(c.name, d.Table.ColumnNames()); ok {
			if back, _ := names.Match(to, own); back == c.name {
				c.match = d.Table.Column(to)
			}
		}
	}
	return nil
}

// mappingTo returns the mapping that fills a column of the target, or nil.
func (d *drafter) mappingTo(name string) *mapping {
	if i := slices.IndexFunc(d.mappings, func(m *mapping) bool { return m.to.Name == name }); i >= 0 {
		return d.mappings[i]
	}
	return nil
}

// review points out what a run would stop at.
func (d *drafter) review() {
	var unfilled []string
	for i := range d.Table.Columns {
		to := &d.Table.Columns[i]
		switch m := d.mappingTo(to.Name); {
		case m != nil:
			if c := m.from; c.invalidLine > 0 {
				d.todof("%q has errors such as %.60q, first on line %d; fix the source, or read them as NULL with nulls", c.header, c.invalid, c.invalidLine)
			}
			if to.NotNull && m.from.nulls > 0 {
				d.todof("%q is NOT NULL, and %q is empty in %s, first on line %d; fill it with {sql: ...}, or leave such rows out with where",
					to.Name, m.from.header, rows(m.from.nulls), m.from.firstNull)
			}
		case to.Generated || d.isSurrogate(to) || d.setOnInsert[to.Name]:
		case to.NotNull && to.Default == "":
			d.todof("%q is NOT NULL and has no default, and nothing fills it; give it a source column or a value under the couple's columns", to.Name)
			d.remarks = append(d.remarks, config.QuoteKey(to.Name)+": {value: ...}  # TO DO: it is NOT NULL, and nothing fills it")
		default:
			unfilled = append(unfilled, config.QuoteKey(to.Name))
		}
	}
	if len(unfilled) > 0 {
		d.remarks = append(d.remarks, "Left alone in the table: "+strings.Join(unfilled, ", "))
	}
	d.unused = each(d.unusedColumns(), func(c *column) string { return c.name })
}

func (d *drafter) unusedColumns() []*column {
	return slices.DeleteFunc(slices.Clone(d.columns), d.uses)
}

func (d *drafter) uses(c *column) bool {
	return slices.ContainsFunc(d.mappings, func(m *mapping) bool { return m.from == c })
}

func (d *drafter) todof(format string, args ...any) {
	d.ToDo = append(d.ToDo, fmt.Sprintf(format, args...))
}

func (d *drafter) notef(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func rows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

func each[T, V any](list []T, of func(T) V) []V {
	out := make([]V, len(list))
	for i, item := range list {
		out[i] = of(item)
	}
	return out
}

func headers(columns []*column) string {
	return shortList(each(columns, func(c *column) string { return c.header }))
}

// shortList lists the first few names for a message.
func shortList(list []string) string {
	const shown = 8
	text := strings.Join(each(list[:min(shown, len(list))], func(name string) string { return fmt.Sprintf("%.60q", name) }), ", ")
	if len(list) > shown {
		text += ", ..."
	}
	return text
}
