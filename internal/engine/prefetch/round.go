package prefetch

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/couplet-db/couplet/source"
)

// A Round is a data set of rows from several files, in their order. No two files have the same key in it.
// Its records have no raw form, and their lines are their positions in the round.
type Round struct {
	Layout source.Layout
	rows   []position
	read   bool
	// Starts has, for each file that is in the round, the number of rows before its first.
	Starts []int64
	// Repeats counts the rows whose key an earlier row of their own file has.
	Repeats int64
}

type position struct {
	file *File
	row  int
}

// Rounds divides files of one layout so that each version of a row is in the round after its last version's.
// key has the cells that tell rows apart. Keys are compared as text; without any, there is one round.
func Rounds(files []*File, key []int) []*Round {
	type version struct {
		file  *File
		round int
	}
	rounds := []*Round{{Layout: files[0].Layout}}
	seen := map[string]version{}
	var keyText []byte
	for _, f := range files {
		for row := range f.Rows() {
			keyText = keyText[:0]
			for _, column := range key {
				text := f.cell(row, column).Text
				keyText = append(binary.AppendUvarint(keyText, uint64(len(text))), text...)
			}
			last := seen[string(keyText)]
			if last.file == f {
				rounds[last.round].Repeats++
			} else if last.file != nil {
				last.round++
			}
			if len(key) > 0 {
				seen[string(keyText)] = version{f, last.round}
			}
			if last.round == len(rounds) {
				rounds = append(rounds, &Round{Layout: f.Layout})
			}
			rounds[last.round].add(position{f, row})
		}
	}
	return rounds
}

func (r *Round) add(at position) {
	if len(r.rows) == 0 || r.rows[len(r.rows)-1].file != at.file {
		r.Starts = append(r.Starts, int64(len(r.rows)))
	}
	r.rows = append(r.rows, at)
}

// Discover implements [source.DataSet].
func (r *Round) Discover(context.Context) (source.Layout, error) { return r.Layout, nil }

// Extract implements [source.DataSet].
func (r *Round) Extract(context.Context, source.Request) ([]source.RecordSet, error) {
	return []source.RecordSet{r}, nil
}

// Close implements [source.DataSet].
func (r *Round) Close() error { return nil }

// Read implements [source.RecordSet].
func (r *Round) Read() ([]source.Record, error) {
	if r.read || len(r.rows) == 0 {
		return nil, io.EOF
	}
	r.read = true
	records := make([]source.Record, len(r.rows))
	for i := range records {
		records[i].Line = int64(i) + 1
	}
	return records, nil
}

// Decode implements [source.RecordSet].
func (r *Round) Decode(record source.Record, cells []source.Cell) error {
	at := r.rows[record.Line-1]
	for i := range cells {
		cells[i] = at.file.cell(at.row, i)
	}
	return nil
}
