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
const readingVersion = 3

// A slice is a part of the table that a snapshot replaces as a whole. A table with no scope is one.
type slice struct {
	fingerprint.Set
	id int64
	// known is set if the fingerprints describe the slice. If not, all its old rows go.
	known bool
	// stored is set if the database has any segment for it, and ready once they have all been read.
	stored, ready bool
}

// fingerprints holds those of the slices that the delivery has named so far.
type fingerprints struct {
	*pass
	signature string
	slices    []*slice
	byID      map[int64]*slice
	// onlySlice is the slice of every record, where the configuration alone decides that.
	onlySlice *slice
	// byScopeText is keyed by the scope's values as the server will read them.
	byScopeText map[string]*slice
	// noSlice takes the records whose slice is unknown. They are bad rows, and COPY will say why;
	// scopeErr is the error in case it does not.
	noSlice  slice
	scopeErr error
	// refused counts the scope texts that the server would not take.
	refused int
}

func newFingerprints(p *pass) *fingerprints {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%d %q %q %q %q", readingVersion, p.layout.Dialect, p.state.Timezone, p.state.Protection, p.state.Scope)
	for _, c := range p.columns {
		_, _ = fmt.Fprintf(sum, " %q %d %q %q %q %q %t %q",
			c.name, c.cell, c.typ.Declared, c.settings.Format, c.settings.Decimal, c.settings.Thousands, p.blankIsEmpty(c), p.limitsOf(c).signature)
		_, _ = fmt.Fprintf(sum, " %q %q %q %t", c.settings.Years, c.settings.Currency, c.settings.NUL, p.identifies(c))
	}
	f := &fingerprints{pass: p, signature: hex.EncodeToString(sum.Sum(nil)[:16]), byID: map[int64]*slice{}}
	f.onlySlice, f.byScopeText = &f.noSlice, map[string]*slice{"": &f.noSlice}
	return f
}

func (f *fingerprints) slice(id int64) *slice {
	if f.byID[id] == nil {
		f.byID[id] = &slice{id: id}
		f.slices = append(f.slices, f.byID[id])
	}
	return f.byID[id]
}

// fetch has sql read the fingerprints of the slices that a query lists. Its first parameter is $4.
// Of void fingerprints, only the fact that they exist is sent.
func (f *fingerprints) fetch(sql *script, sliceIDs string, args ...any) {
	query := fmt.Sprintf(`
		SELECT f.* FROM (%s) wanted (slice), LATERAL (
			SELECT slice, segment, sum(octet_length(hashes)) OVER (),
				CASE WHEN signature = $2 AND NOT $3 THEN hashes END, CASE WHEN signature = $2 AND NOT $3 THEN added END, removed
			FROM couplet.fingerprints WHERE table_id = $1 AND slice = wanted.slice ORDER BY segment) f`, sliceIDs)
	var next int64
	sql.add(query, append([]any{f.table.ID, f.signature, f.Full}, args...)...).onRow = func(row [][]byte) {
		s := f.slice(bigint(row[0]))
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
func (f *fingerprints) index() {
	for i := len(f.slices) - 1; i >= 0 && !f.slices[i].ready; i-- {
		f.slices[i].Index()
		f.slices[i].ready = true
	}
}

// A changedSlice has the segments that follow the first keep of those stored.
type changedSlice struct {
	id       int64
	keep     int
	segments iter.Seq[fingerprint.Segment]
}

// save stores what the delivery changed. If that is anything, it first flushes sql.
func (f *fingerprints) save(ctx context.Context, sql *script) error {
	var rewritten []int64
	var changed []changedSlice
	for _, s := range f.slices {
		keep, segments := s.Changes(ctx)
		if s.stored && (!s.known || segments != nil && keep == 0) {
			rewritten = append(rewritten, s.id)
		}
		if segments != nil {
			changed = append(changed, changedSlice{s.id, keep, segments})
		}
	}
	if rewritten != nil {
		sql.add("DELETE FROM couplet.fingerprints WHERE table_id = $1 AND slice = ANY ($2)", f.table.ID, rewritten)
	}
	if changed == nil {
		return nil
	}
	if err := sql.run(ctx, f.conn); err != nil {
		return err
	}
	rows, w := io.Pipe()
	var writer sync.WaitGroup
	writer.Go(func() { w.CloseWithError(f.writeSegments(w, changed)) })
	_, err := f.conn.PgConn().CopyFrom(ctx, rows, "COPY couplet.fingerprints FROM STDIN (FORMAT binary)")
	rows.Close()
	writer.Wait()
	return err
}

func (f *fingerprints) writeSegments(to io.Writer, changed []changedSlice) error {
	w := bufio.NewWriterSize(to, 1<<16)
	write := func(data []byte) { _, _ = w.Write(data) } // Flush reports any error
	be := binary.BigEndian
	write([]byte(binaryHeader))
	for _, s := range changed {
		number := s.keep
		for segment := range s.segments {
			fields := [][]byte{
				be.AppendUint32(nil, uint32(f.table.ID)), be.AppendUint64(nil, uint64(s.id)), be.AppendUint64(nil, uint64(number)),
				[]byte(f.signature), segment.Hashes, segment.Rows, segment.Removed,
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

func (l *Loader) deleteFingerprints(sql *script) {
	sql.add("DELETE FROM couplet.fingerprints WHERE table_id = $1", l.table.ID)
}
