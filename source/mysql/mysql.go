// Package mysql extracts a table or query from MySQL or MariaDB, in read-only sessions.
package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/couplet-db/couplet/internal/read/dbrows"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

type backend struct {
	// control runs everything but the extraction itself.
	control       *session
	opts          database.Options
	schema, table string
	layout        source.Layout
	kinds         []kind
	extraction    dbrows.Extraction
}

// Open connects to an address of the form mysql://user:password@host:3306/database.
// Values listed in nulls stand for no value. There is one reader unless the options ask for more.
func Open(ctx context.Context, address string, opts database.Options, nulls ...string) (source.DataSet, error) {
	if opts.Parallel == 0 {
		opts.Parallel = 1
	}
	opts, err := opts.Resolve()
	if err != nil {
		return nil, err
	}
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(nulls, func(null string) bool { return strings.HasPrefix(null, zeroDate) }) {
		nulls = append(slices.Clip(nulls), zeroDate)
	}
	b := &backend{opts: opts, schema: config.DBName, table: opts.Table, extraction: dbrows.Extraction{Nulls: nulls}}
	if schema, table, ok := strings.Cut(opts.Table, "."); ok {
		b.schema, b.table = schema, table
	} else if b.schema == "" && b.table != "" {
		return nil, fmt.Errorf("the address names no database: add one to it, or write the table as database.%s", b.table)
	}
	if b.control, err = connect(ctx, connector); err != nil {
		return nil, err
	}
	return database.New(b, opts), nil
}

func (b *backend) Close() error {
	defer b.control.close()
	return b.extraction.Close()
}

func (b *backend) Table() string { return dbrows.Quote(b.schema) + "." + dbrows.Quote(b.table) }

func (b *backend) Discover(ctx context.Context) (source.Layout, error) {
	if b.kinds != nil {
		return b.layout, ctx.Err()
	}
	from := b.Table()
	if b.table == "" {
		from = database.Subquery(b.opts.Query)
	}
	r := &rows{ctx: ctx, session: b.control, query: "SELECT * FROM " + from + " LIMIT 0"}
	defer r.finish()
	if err := r.start(); err != nil {
		return source.Layout{}, fmt.Errorf("reading the columns of %s: %w", b.opts.Name(), err)
	}
	b.layout, b.kinds = source.Layout{Name: b.opts.Name(), Dialect: b.extraction.Dialect()}, r.kinds
	for i, name := range r.result.Columns() {
		b.layout.Columns = append(b.layout.Columns, source.Column{Name: name, Type: b.kinds[i].postgres})
	}
	return b.layout, nil
}

// kindOf is the zero kind for a name that no column has.
func (b *backend) kindOf(name string) kind {
	if i := slices.IndexFunc(b.layout.Columns, func(c source.Column) bool { return c.Name == name }); i >= 0 {
		return b.kinds[i]
	}
	return kind{}
}

func (b *backend) Marker(context.Context) (database.Marker, error) {
	marker := database.Marker{Kind: database.Wall, Column: dbrows.Quote(b.opts.Cursor), Parameter: "CAST(? AS DATETIME(6))"}
	switch k := b.kindOf(b.opts.Cursor); {
	case k.instant:
		marker.Kind = database.Instant
	case k.exact:
		// Left a string, it would be compared as a float.
		marker.Kind, marker.Parameter = database.Number, "CAST(? AS DECIMAL(65, 30))"
	case !k.dated && b.opts.Cursor != "":
		return marker, fmt.Errorf("cursor %q must be a TIMESTAMP, DATETIME, DATE, integer or DECIMAL column: choose another, or cast it in a query", b.opts.Cursor)
	}
	return marker, nil
}

// Observe leaves open transactions undated, because the server gives their start in a zone that it does not name.
func (b *backend) Observe(ctx context.Context) (moment database.Moment, err error) {
	const lacksProcessPrivilege = 1227
	now, err := b.control.value(ctx, "SELECT UTC_TIMESTAMP(6)")
	if err != nil {
		return moment, err
	}
	if moment.Now, err = time.Parse(database.TimeLayout, now); err != nil {
		return moment, err
	}
	moment.Open, err = b.control.values(ctx, "SELECT trx_id FROM information_schema.innodb_trx WHERE trx_rows_modified > 0")
	if errors.Is(err, &mysql.MySQLError{Number: lacksProcessPrivilege}) {
		err = nil
	}
	moment.Undated = len(moment.Open) > 0
	return moment, err
}

func (b *backend) Value(ctx context.Context, query string, args ...string) (string, error) {
	return b.control.value(ctx, query, args...)
}

func (b *backend) Read(ctx context.Context, request source.Request, selection database.Selection) (sets []source.RecordSet, err error) {
	if _, err := b.Discover(ctx); err != nil {
		return nil, err
	}
	ctx = b.extraction.Begin(ctx)
	ranges := []string{selection.Where}
	if cursor := b.kindOf(b.opts.Cursor); selection.Where != "" && cursor.dated {
		// A zero date says as little as NULL of when its row changed.
		ranges[0] += " OR " + dbrows.Quote(b.opts.Cursor) + " < " + cursor.earliest()
	} else if selection.IsTable && selection.Where == "" && b.opts.Parallel > 1 {
		if ranges, err = b.keyRanges(ctx); err != nil {
			return nil, err
		}
	}
	readers, err := b.startReaders(ctx, len(ranges))
	if err != nil {
		return nil, err
	}
	list := dbrows.SelectList(b.layout.Columns, request, b.expression)
	for i, reader := range readers {
		if len(readers) == len(ranges) {
			selection.Where = ranges[i]
		}
		r := &rows{ctx: ctx, session: reader, query: dbrows.Select(list, selection), args: selection.Args, marksUTC: true}
		sets = append(sets, b.extraction.Add(ctx, b.layout.Columns, r))
	}
	return sets, nil
}

func (b *backend) expression(column int) string {
	name := dbrows.Quote(b.layout.Columns[column].Name)
	if b.kinds[column].bits {
		return "CAST(" + name + " AS UNSIGNED)"
	}
	return name
}
