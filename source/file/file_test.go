package file_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// contents is all that a data set gave.
type contents struct {
	layout source.Layout
	raw    []string
	lines  []int64
	// rows has the header and then each record, joined with "|".
	rows []string
}

// read stops at the first error, and puts the line in front of a record's.
func read(t *testing.T, set source.DataSet) (got contents, err error) {
	t.Helper()
	defer set.Close()
	if got.layout, err = set.Discover(t.Context()); err != nil {
		return got, err
	}
	var header []string
	for _, column := range got.layout.Columns {
		header = append(header, column.Name)
	}
	if header != nil {
		got.rows = []string{strings.Join(header, "|")}
	}
	records := extract(t, set)
	cells := make([]source.Cell, len(header))
	for {
		batch, err := records.Read()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return got, err
		}
		for _, record := range batch {
			err := records.Decode(record, cells)
			if _, ok := errors.AsType[*source.RecordError](err); ok {
				return got, fmt.Errorf("record %d: %w", record.Line, err)
			} else if err != nil {
				return got, err
			}
			got.raw, got.lines = append(got.raw, string(record.Raw)), append(got.lines, record.Line)
			got.rows = append(got.rows, formatCells(cells))
		}
	}
}

func extract(t testing.TB, set source.DataSet) source.RecordSet {
	t.Helper()
	sets, err := set.Extract(t.Context(), source.Request{})
	if err != nil || len(sets) != 1 {
		t.Fatalf("Extract gave %d record sets and %v", len(sets), err)
	}
	return sets[0]
}

func formatCells(cells []source.Cell) string {
	words := make([]string, len(cells))
	for i, cell := range cells {
		words[i] = [...]string{
			source.Value: string(cell.Text), source.Null: "NULL", source.Blank: "BLANK",
			source.Invalid: "INVALID " + string(cell.Text),
		}[cell.Kind]
	}
	return strings.Join(words, "|")
}

func readText(t *testing.T, text string, opts file.Options) (contents, error) {
	t.Helper()
	return read(t, file.New("f.csv", strings.NewReader(text), opts))
}

func mustRead(t *testing.T, text string, opts file.Options) contents {
	t.Helper()
	got, err := readText(t, text, opts)
	if err != nil {
		t.Fatalf("%.80q: %v", text, err)
	}
	return got
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

type (
	options = file.Options
	list    = []string
)

// readCases maps a name to a text and the rows that it holds, header first.
type readCases map[string]struct {
	text string
	opts options
	want list
}

func (cases readCases) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, mustRead(t, c.text, c.opts).rows); diff != "" {
				t.Errorf("%q (-want +got):\n%s", c.text, diff)
			}
		})
	}
}

// errorCases maps a name to a text and the parts of the error that it gets.
type errorCases readCases

func (cases errorCases) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := readText(t, c.text, c.opts)
			wantError(t, err, c.want...)
		})
	}
}
