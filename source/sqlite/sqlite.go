// Package sqlite extracts a table or query from a SQLite file, which it opens read-only.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/read/dbrows"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

// lockWait is how long a read waits for a writer that has the file to itself.
const lockWait = time.Minute

type backend struct {
	file
	opts       database.Options
	layout     source.Layout
	extraction dbrows.Extraction
}

// Open opens a file that must exist.
// There is one reader, whatever the options say.
func Open(ctx context.Context, path string, opts database.Options) (source.DataSet, error) {
	opts, err := opts.Resolve()
	if err != nil {
		return nil, err
	}
	// SQLite gives no absolute path a special meaning, as it does ":memory:".
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w: give the path of a SQLite database", err)
	}
	b := &backend{path: path, opts: opts}
	if err = b.open(ctx); err == nil {
		err = b.describe(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", path, err), b.Close())
	}
	return database.New(b, opts), nil
}

func (b *backend) describe(ctx context.Context) error {
	transaction, err := b.begin(ctx)
	if err != nil {
		return err
	}
	defer transaction.Close()
	if err := configure(b.conn); err != nil {
		return err
	}
	from := b.Table()
	if b.opts.Table == "" {
		from = database.Subquery(b.opts.Query)
	}
	r, err := b.query(ctx, "SELECT * FROM "+from, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	b.layout = source.Layout{Name: b.opts.Name(), Dialect: b.extraction.Dialect(), Columns: r.columns()}
	return errors.Join(checkNames(b.conn, b.opts.Query), checkNames(b.conn, b.opts.UpdatesQuery))
}

func (b *backend) Discover(ctx context.Context) (source.Layout, error) { return b.layout, ctx.Err() }

func (b *backend) Close() error { return errors.Join(b.extraction.Close(), b.close()) }

func (b *backend) Table() string { return dbrows.Quote(strings.TrimPrefix(b.opts.Table, "main.")) }

// Marker makes NULL of any value that it cannot place, so that every increment reads its row.
func (b *backend) Marker(context.Context) (database.Marker, error) {
	column := dbrows.Quote(b.opts.Cursor)
	if slices.ContainsFunc(b.layout.Columns, func(c source.Column) bool { return c.Name == b.opts.Cursor && isNumber(c.Type) }) {
		return database.Marker{
			Kind: database.Number, Parameter: "CAST(? AS NUMERIC)",
			Column: fmt.Sprintf("iif(typeof(%[1]s) IN ('integer', 'real'), %[1]s, NULL)", column),
		}, nil
	}
	// As text, times that are spelled differently would not be in order. A number's size, not its
	// type, tells a Julian day from Unix time, for SQLite stores a Julian noon as an integer.
	return database.Marker{
		Kind: database.Wall, Parameter: "?",
		Column: fmt.Sprintf("datetime(%s, 'auto')", column),
	}, nil
}

// Observe allows for a file that is read as it was at an earlier time, as for a transaction that has been open since then.
func (b *backend) Observe(ctx context.Context) (database.Moment, error) {
	return database.Moment{Now: time.Now(), Oldest: b.seen}, ctx.Err()
}

func (b *backend) Value(ctx context.Context, query string, args ...string) (string, error) {
	r, err := b.query(ctx, query, args)
	if err != nil {
		return "", err
	}
	defer r.Close()
	row, err := r.Append(nil)
	if errors.Is(err, io.EOF) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return dbrows.First(row), nil
}

// Read runs one statement, which sees the file as it is at one moment.
func (b *backend) Read(ctx context.Context, request source.Request, selection database.Selection) ([]source.RecordSet, error) {
	ctx = b.extraction.Begin(ctx)
	list := dbrows.SelectList(b.layout.Columns, request, func(i int) string { return dbrows.Quote(b.layout.Columns[i].Name) })
	r, err := b.query(ctx, dbrows.Select(list, selection), selection.Args)
	if err != nil {
		return nil, err
	}
	return []source.RecordSet{b.extraction.Add(ctx, b.layout.Columns, r)}, nil
}
