package file_test

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
	"github.com/couplet-db/couplet/source/sourcetest"
)

func TestConformance(t *testing.T) {
	type rows = []sourcetest.Row
	for name, c := range map[string]struct {
		write   func(rows) string
		fixture sourcetest.Fixture
	}{
		"a.csv":      {write: func(r rows) string { return delimitedRows(r, ",") }},
		"a.tsv":      {write: func(r rows) string { return delimitedRows(r, "\t") }},
		"a.csv.gz":   {write: func(r rows) string { return gzipped(delimitedRows(r, ";")) }},
		"a.zip":      {write: func(r rows) string { return zipped("a.csv", delimitedRows(r, "|")) }},
		"quoted.csv": {write: quotedRows, fixture: sourcetest.Fixture{Blanks: true}},
		"a.json":     {write: func(r rows) string { return string(must(json.Marshal(append(rows{}, r...)))) }},
		"a.jsonl":    {write: jsonLines},
		"a.zst":      {write: func(r rows) string { return zstandard(jsonLines(r)) }},
		"a.parquet":  {write: func(r rows) string { return parquetOf(r) }},
		"a.xlsx":     {write: sheetRows, fixture: sourcetest.Fixture{NoEmptyText: true, CannotHold: "\x01"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.fixture.New = func(t *testing.T, r rows) sourcetest.Upstream {
				path := filepath.Join(t.TempDir(), name)
				must(0, os.WriteFile(path, []byte(c.write(r)), 0o600))
				return sourcetest.Upstream{Open: func(context.Context) (source.DataSet, error) { return file.Open(path, file.Options{}) }}
			}
			sourcetest.Run(t, c.fixture)
		})
	}
	t.Run("stream", func(t *testing.T) {
		sourcetest.Run(t, sourcetest.Fixture{New: func(_ *testing.T, r rows) sourcetest.Upstream {
			return sourcetest.Upstream{Open: func(context.Context) (source.DataSet, error) {
				return file.New("standard input", strings.NewReader(delimitedRows(r, ",")), file.Options{}), nil
			}}
		}})
	})
}

func quotedNote(row sourcetest.Row, null string) string {
	if row.Note == nil {
		return null
	}
	return `"` + strings.ReplaceAll(*row.Note, `"`, `""`) + `"`
}

func delimitedRows(rows []sourcetest.Row, sep string) string {
	lines := []string{"id" + sep + "name" + sep + "note"}
	for _, row := range rows {
		lines = append(lines, fmt.Sprint(row.ID, sep, row.Name, sep, quotedNote(row, "")))
	}
	return strings.Join(lines, "\n") + "\n"
}

func quotedRows(rows []sourcetest.Row) string {
	lines := []string{`"id","name","note"`}
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf(`"%d","%s",%s`, row.ID, row.Name, quotedNote(row, `""`)))
	}
	return strings.Join(lines, "\r\n")
}

func jsonLines(rows []sourcetest.Row) string {
	var out bytes.Buffer
	for _, row := range rows {
		must(0, json.NewEncoder(&out).Encode(row))
	}
	return out.String()
}

func sheetRows(rows []sourcetest.Row) string {
	lines := []string{sheetRow(1, word("id"), word("name"), word("note"))}
	for i, row := range rows {
		cells := []string{styled(0, fmt.Sprint(row.ID)), word(row.Name)}
		if row.Note != nil {
			var escaped strings.Builder
			must(0, xml.EscapeText(&escaped, []byte(*row.Note)))
			cells = append(cells, word(escaped.String()))
		}
		lines = append(lines, sheetRow(i+2, cells...))
	}
	return workbook("", strings.Join(lines, ""))
}
