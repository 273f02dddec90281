package couplet

import (
	"context"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/read/remote"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/command"
	"github.com/couplet-db/couplet/source/file"
	"github.com/couplet-db/couplet/source/mysql"
	"github.com/couplet-db/couplet/source/postgres"
	"github.com/couplet-db/couplet/source/sqlite"
)

// opening says how to open a stream's source.
type opening struct {
	// file stands in for the source, if it is set.
	file string
	// data is the source, already read, if it is set.
	data source.DataSet
	// expected holds names that the columns are likely to have.
	expected []string
	// since is what an increment will be asked for, if one is.
	since *source.Since
	// origin holds the columns that are added to a file of a directory.
	origin []source.Column
}

// connect opens the data set of a stream's source, and reports whether opening it again gives the same data.
func (c *Client) connect(ctx context.Context, cfg *config.Stream, o opening) (data source.DataSet, repeatable bool, err error) {
	if o.data != nil {
		return o.data, false, nil
	}
	src := cfg.Source
	reading := file.Options{
		Format: src.Format, Sheet: src.Sheet, Delimiter: src.Delimiter, Encoding: src.Encoding,
		NoHeader: src.NoHeader, Skip: src.Skip, Nulls: src.Nulls, Trim: src.Trim, Expected: o.expected,
	}
	if src.NoHeader {
		reading.Names = cfg.CellNames()
	}
	if o.file != "" {
		if !sameOrigin(o.file, src.File) {
			src.Token = "" // It is for the configured server alone.
		}
		src.Kind, src.File = config.FromFile, o.file
	}
	switch src.Kind {
	case config.Postgres:
		data, err = postgres.Open(ctx, src.URL, src.Extraction)
	case config.MySQL:
		data, err = mysql.Open(ctx, src.URL, src.Extraction, src.Nulls...)
	case config.SQLite:
		data, err = sqlite.Open(ctx, src.URL, src.Extraction)
	case config.Command:
		data, err = command.Open(ctx, src.Command, command.Options{
			Dir: src.Dir, File: reading, Cursor: src.Cursor, Incremental: src.Incremental || src.Cursor != "", Since: o.since, Overlap: src.Overlap,
		})
	case config.Connector:
		connector := c.options.Connectors[src.Connector]
		if connector == nil {
			return nil, false, config.Errorf(cfg.Line, "this program has no connector %q%s",
				src.Connector, names.DidYouMean(src.Connector, slices.Sorted(maps.Keys(c.options.Connectors))))
		}
		data, err = connector(ctx, source.Settings{Values: maps.Clone(src.Settings), Dir: src.Dir})
	default:
		if data, repeatable, err = openFile(ctx, src, c.options.Stdin, reading); err == nil && o.origin != nil {
			data = &located{DataSet: data, columns: o.origin, compared: cfg.Load == config.Snapshot}
		}
		return data, repeatable, err
	}
	return data, src.URL != "", err
}

func openFile(ctx context.Context, src config.Source, stdin io.Reader, opts file.Options) (data source.DataSet, repeatable bool, err error) {
	switch {
	case src.File == "-":
		return file.New("standard input", stdin, opts), false, nil
	case remote.IsURL(src.File):
		body, err := remote.Open(ctx, src.File, src.Options)
		if err != nil {
			return nil, false, err
		}
		return download{file.New(body.Name, body, opts), body}, false, nil
	}
	info, statErr := os.Stat(src.File)
	data, err = file.Open(src.File, opts)
	return data, statErr == nil && info.Mode().IsRegular(), err
}

// download is a file that closes its connection with itself.
type download struct {
	source.DataSet
	body io.Closer
}

func (d download) Close() error {
	defer d.body.Close()
	return d.DataSet.Close()
}

func sameOrigin(a, b string) bool {
	one, err := url.Parse(a)
	if err != nil {
		return false
	}
	other, err := url.Parse(b)
	return err == nil && one.Scheme == other.Scheme && one.Host == other.Host
}
