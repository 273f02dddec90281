package mysql_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/mysql"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func extract(ctx context.Context, t *testing.T, url string, opts database.Options) (source.DataSet, []source.RecordSet) {
	t.Helper()
	data, err := mysql.Open(ctx, url, opts)
	must(t, err)
	t.Cleanup(func() { data.Close() })
	sets, err := data.Extract(ctx, source.Request{})
	must(t, err)
	return data, sets
}

// drain returns the rows of one set, of so many columns, with | between the cells.
func drain(set source.RecordSet, columns int) (rows []string, err error) {
	cells := make([]source.Cell, columns)
	for {
		records, err := set.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		for _, record := range records {
			if err := set.Decode(record, cells); err != nil {
				return rows, err
			}
			var texts []string
			for _, cell := range cells {
				texts = append(texts, string(cell.Text))
			}
			rows = append(rows, strings.Join(texts, "|"))
		}
	}
}

// attempt opens a query of one column and reads it.
func attempt(t *testing.T, url, query string) ([]string, error) {
	data, err := mysql.Open(t.Context(), url, database.Options{Query: query})
	if err != nil {
		return nil, err
	}
	defer data.Close()
	sets, err := data.Extract(t.Context(), source.Request{})
	if err != nil {
		return nil, err
	}
	return drain(sets[0], 1)
}
