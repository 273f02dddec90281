package load

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/couplet-db/couplet/internal/load/fingerprint"
)

// readingVersion is the version of the way that cells become values. A change to that way must raise it.
const readingVersion = 2

// A slice is a part of the table that a snapshot replaces as a whole. A table with no scope is one.
type slice struct {
	fingerprint.Set
	id int64
	// known is set if the fingerprints describe the slice. If not, all its old rows go.
	known bool
	// stored is set if the database has any segment for it, and ready once they have all been read.
	stored, ready bool
}

// prints holds the fingerprints of the slices that the delivery has named so far.
type prints struct {
	*load
	signature string
	slices    []*slice
	byID      map[int64]*slice
	// only is the slice of every record, where the configuration alone decides that.
	only *slice
	// bySpelling is keyed by the scope's values as the server will read them.
	bySpelling map[string]*slice
	// limbo takes the records whose slice cannot be told. They are bad rows, and COPY will say why;
	// unresolved is the error in case it does not.
	limbo      slice
	unresolved error
	// refused counts the spellings that the server would not take.
	refused int
}

func newPrints(l *load) *prints {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%d %q %q %q %q", readingVersion, l.layout.Dialect, l.facts.Timezone, l.facts.Guard, l.facts.Scope)
	for _, c := range l.columns {
		_, _ = fmt.Fprintf(sum, " %q %d %q %q %q %q %t %q",
			c.name, c.cell, c.typ.Declared, c.settings.Format, c.settings.Decimal, c.settings.Thousands, l.blankIsEmpty(c), l.limitsOf(c).signature)
	}
	p := &prints{load: l, signature: hex.EncodeToString(sum.Sum(nil)[:16]), byID: map[int64]*slice{}}
	p.only, p.bySpelling = &p.limbo, map[string]*slice{"": &p.limbo}
	return p
}

func (p *prints) slice(id int64) *slice {
	if p.byID[id] == nil {
		p.byID[id] = &slice{id: id}
		p.slices = append(p.slices, p.byID[id])
	}
	return p.byID[id]
}

// fetch has sql read the fingerprints of the slices that a query lists. Its first parameter is $4.
// Of void fingerprints, only the fact that they exist is sent.
func (p *prints) fetch(sql *script, sliceIDs string, args ...any) {
	query := fmt.Sprintf(`
		SELECT f.* FROM (%s) wanted (slice), LATERAL (
			SELECT slice, segment, sum(octet_length(hashes)) OVER (),
				CASE WHEN signature = $2 AND NOT $3 THEN hashes END, CASE WHEN signature = $2 AND NOT $3 THEN added END, removed
			FROM couplet.fingerprints WHERE table_id = $1 AND slice = wanted.slice ORDER BY segment) f`, sliceIDs)
	var next int64
	sql.add(query, append([]any{p.stream.ID, p.signature, p.Full}, args...)...).onRow = func(row [][]byte) {
		s := p.slice(bigint(row[0]))
		if s.ready {
			return
		}
		if !s.stored {
			if s.stored, s.known, next = true, row[3] != nil, 0; s.known {
				s.Reserve(bigint(row[2]))
			}
		}
		if s.known && (row[3] == nil || bigint(row[1]) != next || s.Read(fingerprint.Segment{Hashes: row[3], Rows: row[4], Removed: row[5]}) != nil) {
			s.Set, s.known = fingerprint.Set{}, false
		}
		next++
	}
}

// index readies the slices that were fetched since it last ran.
func (p *prints) index() {
	for i := len(p.slices) - 1; i >= 0 && !p.slices[i].ready; i-- {
		p.slices[i].Index()
		p.slices[i].ready = true
	}
}

// A changedSlice has the segments that follow the first keep of those stored.
type changedSlice struct {
	id       int64
	keep     int
	segments iter.Seq[fingerprint.Segment]
}

// save stores what the delivery changed. If that is anything, it first runs what sql has.
func (p *prints) save(ctx context.Context, sql *script) error {
	var rewritten []int64
	var changed []changedSlice
	for _, s := range p.slices {
		keep, segments := s.Changes(ctx)
		if s.stored && (!s.known || segments != nil && keep == 0) {
			rewritten = append(rewritten, s.id)
		}
		if segments != nil {
			changed = append(changed, changedSlice{s.id, keep, segments})
		}
	}
	if rewritten != nil {
		sql.add("DELETE FROM couplet.fingerprints WHERE table_id = $1 AND slice = ANY ($2)", p.stream.ID, rewritten)
	}
	if changed == nil {
		return nil
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return err
	}
	rows, w := io.Pipe()
	var writer sync.WaitGroup
	writer.Go(func() { w.CloseWithError(p.writeSegments(w, changed)) })
	_, err := p.conn.PgConn().CopyFrom(ctx, rows, "COPY couplet.fingerprints FROM STDIN (FORMAT binary)")
	rows.Close()
	writer.Wait()
	return err
}

func (p *prints) writeSegments(to io.Writer, changed []changedSlice) error {
	w := bufio.NewWriterSize(to, 1<<16)
	write := func(data []byte) { _, _ = w.Write(data) } // Flush reports any error
	be := binary.BigEndian
	write([]byte(binaryHeader))
	for _, s := range changed {
		number := s.keep
		for segment := range s.segments {
			fields := [][]byte{
				be.AppendUint32(nil, uint32(p.stream.ID)), be.AppendUint64(nil, uint64(s.id)), be.AppendUint64(nil, uint64(number)),
				[]byte(p.signature), segment.Hashes, segment.Rows, segment.Removed,
			}
			write(be.AppendUint16(nil, uint16(len(fields))))
			for _, field := range fields {
				write(be.AppendUint32(nil, uint32(len(field))))
				write(field)
			}
			number++
		}
	}
	write([]byte(binaryTrailer))
	return w.Flush()
}

func (t *Table) forgetFingerprints(sql *script) {
	sql.add("DELETE FROM couplet.fingerprints WHERE table_id = $1", t.stream.ID)
}
