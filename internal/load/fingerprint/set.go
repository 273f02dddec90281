// Package fingerprint tells which records of a delivery a table already holds, and which rows have vanished.
//
// A Set is the multiset of the hashes of a slice's rows. It is stored as a series of segments:
// a delivery appends what it changed, and the series is rewritten once enough of it is dead.
package fingerprint

import (
	"cmp"
	"context"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/couplet-db/couplet/internal/strategy"
)

// Hash is a record's fingerprint.
type Hash = xxh3.Uint128

// Of hashes a record. A seed that the feed's author does not know keeps collisions a matter of chance.
func Of(raw []byte, seed uint64) Hash { return xxh3.Hash128Seed(raw, seed) }

var (
	// compactDeadRows is the dead rows that a series may have, as a percentage of its live ones, before it is rewritten.
	compactDeadRows = strategy.Threshold{Name: "compact_dead_fingerprints", Size: 25}
	// compactSegments is the segments that it may have beyond those which its live rows would fill.
	compactSegments = strategy.Threshold{Name: "compact_fingerprint_segments", Size: 64}
)

// An entry's line is where the delivery has the row, or one of these.
const (
	unclaimed = 0
	dead      = math.MaxUint32
)

type entry struct {
	hash Hash
	row  int64
	// next chains the unclaimed entries of a bucket. Like a bucket, it holds an index plus one.
	next uint32
	line uint32
}

// A Set is used in this order: Read for each stored segment, Index, Claim and Add for the
// delivery's records, then the rest. Its zero value is an empty set, ready for Claim.
type Set struct {
	// entries ascend by row.
	entries []entry
	buckets []uint32
	added   []builder

	segments, dead, claimed, fresh int
	// sink keeps the compiler from dropping the loads in Warm.
	sink uint32
}

// Reserve makes room for segments whose Hashes have that many bytes in all.
func (s *Set) Reserve(hashBytes int64) { s.entries = onHugePages(make([]entry, 0, hashBytes/hashSize)) }

// Read takes in the next stored segment.
func (s *Set) Read(segment Segment) error {
	s.segments++
	for removed := (rowList{packed: segment.Removed}); len(removed.packed) > 0; s.dead++ {
		if !removed.next() {
			return ErrCorrupt
		}
		e := s.find(removed.last)
		if e == nil || e.line == dead {
			return ErrCorrupt
		}
		e.line = dead
	}
	rows, hashes, before := rowList{packed: segment.Rows}, segment.Hashes, len(s.entries)
	for ; len(hashes) >= hashSize && rows.next(); hashes = hashes[hashSize:] {
		s.entries = append(s.entries, entry{hash: readHash(hashes), row: rows.last})
	}
	if len(hashes)+len(rows.packed) > 0 || 0 < before && before < len(s.entries) && s.entries[before].row <= s.entries[before-1].row {
		return ErrCorrupt
	}
	return nil
}

func (s *Set) find(row int64) *entry {
	i, found := slices.BinarySearchFunc(s.entries, row, func(e entry, row int64) int { return cmp.Compare(e.row, row) })
	if !found {
		return nil
	}
	return &s.entries[i]
}

// Index readies what was read for Claim.
func (s *Set) Index() {
	s.buckets = onHugePages(make([]uint32, s.Stored()*3/2+1))
	for i := len(s.entries) - 1; i >= 0; i-- {
		if e := &s.entries[i]; e.line != dead {
			bucket := s.bucket(e.hash)
			e.next, *bucket = *bucket, uint32(i+1)
		}
	}
}

func (s *Set) bucket(hash Hash) *uint32 {
	i, _ := bits.Mul64(hash.Lo, uint64(len(s.buckets)))
	return &s.buckets[i]
}

// WarmSize is the number of hashes that Warm looks at.
const WarmSize = 128

// Warm brings into the processor's cache what Claim will read for the first hashes: the bucket,
// and two links of its chain. The loads of a pass wait for memory together, and not in turn.
func (s *Set) Warm(hashes []Hash) {
	if len(s.entries) == 0 {
		return
	}
	var room [WarmSize]uint32
	links := room[:min(len(hashes), WarmSize)]
	for i := range links {
		links[i] = *s.bucket(hashes[i])
	}
	for range 2 {
		for i, link := range links {
			links[i] = s.entries[max(link, 1)-1].next
		}
	}
	s.sink = room[0]
}

// Claim keeps one stored row that has the hash for the record on line, and reports whether there was one.
// The row leaves its chain, so a million equal records cost no more than a million different ones.
func (s *Set) Claim(hash Hash, line int64) bool {
	if len(s.entries) == 0 {
		return false
	}
	for link := s.bucket(hash); *link != 0; {
		e := &s.entries[*link-1]
		if e.hash == hash {
			*link, e.line = e.next, uint32(min(max(line, 1), dead-1))
			s.claimed++
			return true
		}
		link = &e.next
	}
	return false
}

// Add records a new row, whose number must be above all others.
func (s *Set) Add(hash Hash, row int64) {
	if n := len(s.added); n == 0 {
		s.added = append(s.added, builder{})
	} else if s.added[n-1].full() {
		s.added = append(s.added, builder{hashes: make([]byte, 0, segmentRows*hashSize)})
	}
	s.added[len(s.added)-1].add(hash, row)
	s.fresh++
}

// Withdraw takes back those of the rows that were added.
func (s *Set) Withdraw(rows map[int64]bool) {
	added := s.added
	s.added, s.fresh = nil, 0
	for i, b := range added {
		added[i] = builder{} // so that only one segment is held twice
		for list, hashes := (rowList{packed: b.rows.packed}), b.hashes; list.next(); hashes = hashes[hashSize:] {
			if !rows[list.last] {
				s.Add(readHash(hashes), list.last)
			}
		}
	}
}

// Claimed counts the stored rows that the delivery has.
func (s *Set) Claimed() int { return s.claimed }

// Stored counts the rows that the set had before the delivery.
func (s *Set) Stored() int { return len(s.entries) - s.dead }

// Delivered counts the rows claimed and added.
func (s *Set) Delivered() int { return s.claimed + s.fresh }

// Line returns the line that claimed a stored row, or 0.
func (s *Set) Line(row int64) int64 {
	if e := s.find(row); e != nil && e.line != dead {
		return int64(e.line)
	}
	return 0
}

// AppendVanished appends the stored rows that nothing claimed, in ascending order.
func (s *Set) AppendVanished(rows []int64) []int64 {
	if s.claimed == s.Stored() {
		return rows
	}
	rows = slices.Grow(rows, s.Stored()-s.claimed)
	for i := range s.entries {
		if e := &s.entries[i]; e.line == unclaimed {
			rows = append(rows, e.row)
		}
	}
	return rows
}

// Changes returns the segments that bring the stored series up to date, or nil if it is.
// They follow its first keep segments, which are all of them or none. Each is valid until the next.
func (s *Set) Changes(ctx context.Context) (keep int, segments iter.Seq[Segment]) {
	if s.fresh == 0 && s.claimed == s.Stored() {
		return s.segments, nil
	}
	live := max(s.Delivered(), 1)
	deadPercent := ((len(s.entries)-s.claimed)*100 + live - 1) / live
	if compactDeadRows.Exceeded(ctx, int64(deadPercent)) || compactSegments.Exceeded(ctx, int64(s.segments-live/segmentRows)) {
		return 0, func(yield func(Segment) bool) { _ = s.yieldClaimed(yield) && s.yieldAdded(nil, yield) }
	}
	var removed rowList
	for _, row := range s.AppendVanished(nil) {
		removed.add(row)
	}
	return s.segments, func(yield func(Segment) bool) { s.yieldAdded(removed.packed, yield) }
}

func (s *Set) yieldClaimed(yield func(Segment) bool) bool {
	var b builder
	for i := range s.entries {
		if e := &s.entries[i]; e.line != unclaimed && e.line != dead {
			if b.add(e.hash, e.row); b.full() {
				if !yield(b.segment()) {
					return false
				}
				b = builder{hashes: b.hashes[:0]}
			}
		}
	}
	return len(b.hashes) == 0 || yield(b.segment())
}

func (s *Set) yieldAdded(removed []byte, yield func(Segment) bool) bool {
	for i := range s.added {
		segment := s.added[i].segment()
		segment.Removed, removed = removed, nil
		if !yield(segment) {
			return false
		}
	}
	return removed == nil || yield(Segment{Removed: removed})
}
