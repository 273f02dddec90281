package couplet

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/source"
)

// The columns that say where a row of a directory stream came from.
var (
	fileColumn = source.Column{Name: "source_file", Type: "text"}
	lineColumn = source.Column{Name: "source_line", Type: "bigint"}
)

// originColumns returns those that the configuration mentions or the stream table has.
// They are not there unasked, since they make every row of a snapshot a changed one.
func (r *run) originColumns(ctx context.Context, expected []string) (columns []source.Column, err error) {
	cfg := r.config
	if cfg.Source.Kind != config.Directory {
		return nil, nil
	}
	if r.previous != nil {
		return r.previous.origin, nil
	}
	settings := strings.ToLower(store.JSON([]any{cfg.Couples, cfg.Columns, cfg.Scope, cfg.Key, cfg.DeletedWhen, cfg.Assert}))
	for _, column := range []source.Column{fileColumn, lineColumn} {
		wanted := strings.Contains(settings, column.Name)
		if !wanted && r.deployed.Tables[0].Exists() && slices.Contains(expected, column.Name) {
			table, err := catalog.Describe(ctx, r.tx, install.TableName(cfg.Tables()[0]))
			if err != nil {
				return nil, err
			}
			wanted = table != nil && table.Column(column.Name) != nil
		}
		if wanted {
			columns = append(columns, column)
		}
	}
	return columns, nil
}

// located is a file with origin columns after its own. A column of its own by such a name stands.
type located struct {
	source.DataSet
	columns []source.Column
	// compared is set where records are told apart by their raw bytes, which must then hold the origin too.
	compared bool
	name     string
}

func (l *located) Discover(ctx context.Context) (source.Layout, error) {
	layout, err := l.DataSet.Discover(ctx)
	if err != nil || len(layout.Columns) == 0 {
		return layout, err
	}
	l.name = strings.ToValidUTF8(layout.Name, "\uFFFD")
	l.columns = slices.DeleteFunc(slices.Clone(l.columns), func(added source.Column) bool {
		return slices.ContainsFunc(layout.Columns, func(own source.Column) bool { return names.Snake(own.Name) == added.Name })
	})
	layout.Columns = slices.Concat(layout.Columns, l.columns)
	return layout, nil
}

func (l *located) Extract(ctx context.Context, _ source.Request) ([]source.RecordSet, error) {
	sets, err := l.DataSet.Extract(ctx, source.Request{})
	for i, set := range sets {
		sets[i] = &locatedSet{RecordSet: set, of: l}
	}
	return sets, err
}

type locatedSet struct {
	source.RecordSet
	of      *located
	records []source.Record
	// raw holds the records in hand, and text the added cells.
	raw, text []byte
}

func (s *locatedSet) Read() ([]source.Record, error) {
	records, err := s.RecordSet.Read()
	if err != nil || !s.of.compared {
		return records, err
	}
	s.records, s.raw = s.records[:0], s.raw[:0]
	for _, record := range records {
		start := len(s.raw)
		s.raw = append(s.raw, record.Raw...)
		for _, column := range s.of.columns {
			s.raw = s.appendCell(append(s.raw, '\t'), column, record.Line)
		}
		s.records = append(s.records, source.Record{Raw: s.raw[start:], Line: record.Line})
	}
	return s.records, nil
}

func (s *locatedSet) Decode(record source.Record, cells []source.Cell) error {
	own := len(cells) - len(s.of.columns)
	s.text = s.text[:0]
	for i, column := range s.of.columns {
		start := len(s.text)
		s.text = s.appendCell(s.text, column, record.Line)
		cells[own+i] = source.Cell{Text: s.text[start:], Number: column == lineColumn}
	}
	if s.of.compared {
		record.Raw = record.Raw[:len(record.Raw)-len(s.text)-len(s.of.columns)]
	}
	return s.RecordSet.Decode(record, cells[:own])
}

func (s *locatedSet) appendCell(dst []byte, column source.Column, line int64) []byte {
	if column == lineColumn {
		return strconv.AppendInt(dst, line, 10)
	}
	return append(dst, s.of.name...)
}
