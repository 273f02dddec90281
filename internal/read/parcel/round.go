package parcel

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/couplet-db/couplet/source"
)

// A Round is a data set of rows from several parcels, in their order. No two parcels have the same key in it.
// Its records have no raw form, and their lines are their places in the round.
type Round struct {
	layout source.Layout
	rows   []place
	read   bool
	// Starts has, for each parcel that is in the round, the number of rows before its first.
	Starts []int64
	// Repeats counts the rows whose key an earlier row of their own parcel has.
	Repeats int64
}

type place struct {
	parcel *Parcel
	row    int
}

// Rounds divides parcels of one layout so that each version of a row is in the round after its last version's.
// key has the cells that tell rows apart. Keys are compared as they are spelled; without any, there is one round.
func Rounds(parcels []*Parcel, key []int) []*Round {
	type sighting struct {
		parcel *Parcel
		round  int
	}
	rounds := []*Round{{layout: parcels[0].Layout}}
	seen := map[string]sighting{}
	var spelling []byte
	for _, p := range parcels {
		for row := range p.Rows() {
			spelling = spelling[:0]
			for _, column := range key {
				text := p.cell(row, column).Text
				spelling = append(binary.AppendUvarint(spelling, uint64(len(text))), text...)
			}
			last := seen[string(spelling)]
			if last.parcel == p {
				rounds[last.round].Repeats++
			} else if last.parcel != nil {
				last.round++
			}
			if len(key) > 0 {
				seen[string(spelling)] = sighting{p, last.round}
			}
			if last.round == len(rounds) {
				rounds = append(rounds, &Round{layout: p.Layout})
			}
			rounds[last.round].add(place{p, row})
		}
	}
	return rounds
}

func (r *Round) add(at place) {
	if len(r.rows) == 0 || r.rows[len(r.rows)-1].parcel != at.parcel {
		r.Starts = append(r.Starts, int64(len(r.rows)))
	}
	r.rows = append(r.rows, at)
}

// Discover implements [source.DataSet].
func (r *Round) Discover(context.Context) (source.Layout, error) { return r.layout, nil }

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
		cells[i] = at.parcel.cell(at.row, i)
	}
	return nil
}
