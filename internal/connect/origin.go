package connect

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/source"
)

// The columns that say where a row of a directory stream came from.
var (
	fileColumn = source.Column{Name: "source_file", Type: "text"}
	lineColumn = source.Column{Name: "source_line", Type: "bigint"}
)

// OriginColumns lists the columns that can be added to a file's own.
func OriginColumns() []source.Column { return []source.Column{fileColumn, lineColumn} }

// withOrigin is a file with origin columns after its own. A column of its own with such a name takes precedence.
type withOrigin struct {
	source.DataSet
	columns []source.Column
	// compared is set where records are told apart by their raw bytes, which must then hold the origin too.
	compared bool
	name     string
}

func (w *withOrigin) Discover(ctx context.Context) (source.Layout, error) {
	layout, err := w.DataSet.Discover(ctx)
	if err != nil || len(layout.Columns) == 0 {
		return layout, err
	}
	w.name = strings.ToValidUTF8(layout.Name, "\uFFFD")
	w.columns = slices.DeleteFunc(slices.Clone(w.columns), func(added source.Column) bool {
		return slices.ContainsFunc(layout.Columns, func(own source.Column) bool { return names.Snake(own.Name) == added.Name })
	})
	layout.Columns = slices.Concat(layout.Columns, w.columns)
	return layout, nil
}

func (w *withOrigin) Extract(ctx context.Context, _ source.Request) ([]source.RecordSet, error) {
	sets, err := w.DataSet.Extract(ctx, source.Request{})
	for i, set := range sets {
		sets[i] = &originSet{RecordSet: set, file: w}
	}
	return sets, err
}

type originSet struct {
	source.RecordSet
	file    *withOrigin
	records []source.Record
	// raw holds the current records, and text the added cells.
	raw, text []byte
}

func (s *originSet) Read() ([]source.Record, error) {
	records, err := s.RecordSet.Read()
	if err != nil || !s.file.compared {
		return records, err
	}
	s.records, s.raw = s.records[:0], s.raw[:0]
	for _, record := range records {
		start := len(s.raw)
		s.raw = append(s.raw, record.Raw...)
		for _, column := range s.file.columns {
			s.raw = s.appendCell(append(s.raw, '\t'), column, record.Line)
		}
		record.Raw = s.raw[start:]
		s.records = append(s.records, record)
	}
	return s.records, nil
}

func (s *originSet) Decode(record source.Record, cells []source.Cell) error {
	own := len(cells) - len(s.file.columns)
	s.text = s.text[:0]
	for i, column := range s.file.columns {
		start := len(s.text)
		s.text = s.appendCell(s.text, column, record.Line)
		cells[own+i] = source.Cell{Text: s.text[start:], Number: column == lineColumn}
	}
	if s.file.compared {
		record.Raw = record.Raw[:len(record.Raw)-len(s.text)-len(s.file.columns)]
	}
	return s.RecordSet.Decode(record, cells[:own])
}

func (s *originSet) appendCell(dst []byte, column source.Column, line int64) []byte {
	if column == lineColumn {
		return strconv.AppendInt(dst, line, 10)
	}
	return append(dst, s.file.name...)
}
