// Package connect opens the source that a table's configuration describes, with the connector for its kind.
package connect

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/command"
	"github.com/couplet-db/couplet/source/file"
	"github.com/couplet-db/couplet/source/mysql"
	"github.com/couplet-db/couplet/source/postgres"
	"github.com/couplet-db/couplet/source/sqlite"
)

// Sources holds what the program adds to the configuration's sources.
type Sources struct {
	// Stdin is what the file "-" reads. The default is the process's standard input.
	Stdin      io.Reader
	Connectors map[string]source.Connector
	// Mask hides secrets in what a command prints on standard error. It may be nil.
	Mask func(string) string
}

// Options say how to open a source.
type Options struct {
	// File, if set, replaces the configured source.
	File string
	// Expected holds names that the columns are likely to have, which helps to find a file's header.
	Expected []string
	// Since is set if only the changes will be extracted.
	Since *source.Since
	// Origin holds those of [OriginColumns] that are added to a file.
	Origin []source.Column
	// Spooled, if set, is read in place of the source that it was copied from.
	Spooled *Spooled
}

// Open opens a table's source, and reports whether opening it again gives the same data.
func (s Sources) Open(ctx context.Context, cfg *config.Table, o Options) (data source.DataSet, repeatable bool, err error) {
	if data, repeatable, err = s.open(ctx, cfg, o); err != nil {
		return nil, false, err
	}
	return withoutIgnored(data, cfg, o.Expected), repeatable, nil
}

func (s Sources) open(ctx context.Context, cfg *config.Table, o Options) (data source.DataSet, repeatable bool, err error) {
	src := cfg.Source
	reading := file.Options{
		Format: src.Format, Sheet: src.Sheet, Member: src.Member, HeaderRows: src.HeaderRows, Delimiter: src.Delimiter, Encoding: src.Encoding,
		NoHeader: src.NoHeader, Skip: src.Skip, Nulls: src.Nulls, Trim: src.Trim, Expected: slices.Concat(o.Expected, cfg.Ignore),
		Quote: src.Quote, Escape: src.Escape, Comment: src.Comment, Footer: src.Footer, PadShortRows: src.ShortRows == "pad",
		Settled: src.Kind == config.Directory && filepath.Dir(o.File) == filepath.Clean(src.Directory), // It has its own settle.
	}
	if src.NoHeader {
		reading.Names = cfg.CellNames()
	}
	if o.Spooled != nil {
		return file.New(o.Spooled.name, io.NewSectionReader(o.Spooled.file, 0, o.Spooled.size), reading), true, nil
	}
	if o.File != "" {
		if !sameServer(o.File, src.File) {
			src.Token = "" // It is for the configured server alone.
		}
		src.Kind, src.File = config.FromFile, o.File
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
			Dir: src.Dir, File: reading, Cursor: src.Cursor, Incremental: src.Incremental || src.Cursor != "", Since: o.Since, Overlap: src.Overlap,
			Mask: s.Mask,
		})
	case config.Connector:
		connector := s.Connectors[src.Connector]
		if connector == nil {
			return nil, false, config.Errorf(cfg.Line, "this program has no connector %q%s",
				src.Connector, names.DidYouMean(src.Connector, slices.Sorted(maps.Keys(s.Connectors))))
		}
		data, err = connector(ctx, source.Settings{Values: maps.Clone(src.Settings), Dir: src.Dir})
	default:
		if data, repeatable, err = openFile(ctx, src, cmp.Or[io.Reader](s.Stdin, os.Stdin), reading); err == nil && o.Origin != nil {
			data = &withOrigin{DataSet: data, columns: o.Origin, compared: cfg.Load == config.Snapshot}
		}
		return data, repeatable, err
	}
	return data, src.URL != "", err
}
