package fingerprint

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// A store stands for a table, as the record in each row, and for its stored segments.
type store struct {
	rows     map[int64]int
	last     int64
	segments []Segment
}

// deliver returns the number of rows added and of bytes of hashes written.
func (s *store) deliver(t *testing.T, records []int) (added, written int) {
	var set Set
	for _, segment := range s.segments {
		if err := set.Read(segment); err != nil {
			t.Fatal(err)
		}
	}
	set.Index()
	for i, record := range records {
		hash := Of([]byte(strconv.Itoa(record)), 1)
		if set.Warm([]Hash{hash}); !set.Claim(hash, int64(i+1)) {
			s.last += 1 + int64(i%200) // other slices take the numbers between
			s.rows[s.last] = record
			set.Add(hash, s.last)
			added++
		}
	}
	for _, row := range set.AppendVanished(nil) {
		delete(s.rows, row)
	}
	var held []int
	for row, record := range s.rows {
		if line := set.Line(row); line > 0 && records[line-1] != record {
			t.Fatalf("row %d has record %d, and its line has %d", row, record, records[line-1])
		}
		held = append(held, record)
	}
	if slices.Sort(held); !slices.Equal(held, slices.Sorted(slices.Values(records))) {
		t.Fatal("the rows differ from the delivery")
	}
	if keep, segments := set.Changes(t.Context()); segments != nil {
		s.segments = s.segments[:keep]
		for segment := range segments {
			s.segments = append(s.segments, Segment{bytes.Clone(segment.Hashes), bytes.Clone(segment.Rows), bytes.Clone(segment.Removed)})
			written += len(segment.Hashes)
		}
	}
	return added, written
}

func TestHundredsOfSmallChangesStayCheapAndBounded(t *testing.T) {
	const rows, runs = 2000, 300
	for _, changes := range []int{1, rows / 100} {
		r, s, records := rand.New(rand.NewPCG(1, 2)), store{rows: map[int64]int{}}, make([]int, rows)
		for i := range records {
			records[i] = r.IntN(rows) // with repeats
		}
		s.deliver(t, records)
		total := 0
		for range runs {
			for range changes {
				records[r.IntN(rows)] = r.IntN(10 * rows)
			}
			r.Shuffle(rows, func(i, j int) { records[i], records[j] = records[j], records[i] })
			added, written := s.deliver(t, records)
			stored := 0
			for _, segment := range s.segments {
				stored += len(segment.Hashes) / hashSize
			}
			if total += written / hashSize; added > changes || stored > rows*5/4 || len(s.segments) > int(compactSegments.Size)+1 {
				t.Fatalf("added %d rows; %d are stored in %d segments", added, stored, len(s.segments))
			}
		}
		if total > runs*rows/15 {
			t.Errorf("wrote %d hashes for %d changes", total, runs*changes)
		}
		if _, written := s.deliver(t, records); written > 0 {
			t.Error("an unchanged delivery was written")
		}
	}
}

func TestManyEqualRecordsAcrossSegments(t *testing.T) {
	s := store{rows: map[int64]int{}}
	s.deliver(t, make([]int, 3*segmentRows))
	for _, rows := range []int{3*segmentRows - 1, segmentRows + 1, segmentRows, 0} {
		if added, _ := s.deliver(t, make([]int, rows)); added > 0 {
			t.Errorf("added %d rows", added)
		}
	}
}

func TestDamagedSegments(t *testing.T) {
	hash := make([]byte, hashSize)
	for name, segment := range map[string]Segment{
		"no row":         {Hashes: hash},
		"no hash":        {Rows: []byte{9}},
		"short hash":     {Hashes: hash[1:], Rows: []byte{9}},
		"row not above":  {Hashes: hash, Rows: []byte{5}},
		"unknown row":    {Removed: []byte{6}},
		"cut row number": {Removed: []byte{0x80}},
	} {
		var set Set
		if err := set.Read(Segment{Hashes: hash, Rows: []byte{5}}); err != nil {
			t.Fatal(err)
		}
		if err := set.Read(segment); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
