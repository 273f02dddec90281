package load

import (
	"context"
	"encoding/binary"

	"github.com/couplet-db/couplet/internal/load/fingerprint"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/strategy"
	"github.com/couplet-db/couplet/source"
)

// resolveSlicesEarly is the bytes of a backlog above which it is cleared before the source ends.
var resolveSlicesEarly = strategy.Threshold{Name: "resolve_slices_early", Size: 8 << 20}

// cellBytes is about the memory that a cell takes besides its text.
const cellBytes = 32

// A backlog keeps decoded records from one Read to the next, so that the server can be asked about
// a chunk's worth of slices at once. It is used where a record's cells decide its slice.
type backlog struct {
	rows []deferredRecord
	// cells has those of each row in turn, and text what they and the scope texts point to.
	cells []source.Cell
	text  []byte
	// latest is the last slice that a record was found to be in.
	latest *slice
}

type deferredRecord struct {
	hash fingerprint.Hash
	source.Record
	scopeText []byte
}

func (b *backlog) keep(text []byte) []byte {
	b.text = append(b.text, text...)
	return b.text[len(b.text)-len(text):]
}

// encodeBySlice claims the records whose slices are at hand, and adds the others to the backlog.
func (r *reader) encodeBySlice(ctx context.Context, records []source.Record) error {
	if err := r.claimOrDefer(records); err != nil {
		return err
	}
	if !resolveSlicesEarly.Exceeded(ctx, int64(len(r.backlog.text)+cellBytes*len(r.backlog.cells))) {
		return nil
	}
	return r.clearBacklog(ctx)
}

func (r *reader) claimOrDefer(records []source.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.backlog
	var scopeText []byte
	for i, record := range records {
		// Equal bytes are in the same slice, so a match need not be decoded.
		if b.latest != nil && b.latest.Claim(r.hashes[i], record.Line) {
			continue
		}
		if good, err := r.decode(record, 0); err != nil {
			return err
		} else if !good {
			continue
		}
		scopeText = r.appendScopeText(scopeText[:0])
		if s := r.fingerprints.byScopeText[string(scopeText)]; s != nil && s != b.latest {
			if b.latest = s; s.Claim(r.hashes[i], record.Line) {
				continue
			}
		}
		deferred := deferredRecord{hash: r.hashes[i], Line: record.Line, scopeText: b.keep(scopeText)}
		if r.rejecting() {
			deferred.Raw = b.keep(record.Raw)
		}
		b.rows = append(b.rows, deferred)
		for _, cell := range r.cells {
			cell.Text = b.keep(cell.Text)
			b.cells = append(b.cells, cell)
		}
	}
	return nil
}

// clearBacklog encodes the records of the backlog that the table lacks.
func (r *reader) clearBacklog(ctx context.Context) error {
	b := &r.backlog
	if len(b.rows) == 0 {
		return nil
	}
	if err := r.numberBacklog(ctx); err != nil {
		return err
	}
	for i, row := range b.rows {
		if r.numbers[i] != 0 {
			if err := r.encode(ctx, b.cells[i*len(r.cells):][:len(r.cells)], r.numbers[i], row.Record); err != nil {
				return err
			}
		}
	}
	b.rows, b.cells, b.text = b.rows[:0], b.cells[:0], b.text[:0]
	return nil
}

func (r *reader) numberBacklog(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.fingerprints
	var scopeTexts []string
	for _, row := range r.backlog.rows {
		if p.byScopeText[string(row.scopeText)] == nil {
			scopeText := string(row.scopeText)
			scopeTexts, p.byScopeText[scopeText] = append(scopeTexts, scopeText), &p.noSlice
		}
	}
	if scopeTexts != nil {
		r.connMu.Lock()
		defer r.connMu.Unlock()
		if err := p.resolve(ctx, scopeTexts); err != nil {
			return err
		}
	}
	r.numbers = r.numbers[:0]
	for _, row := range r.backlog.rows {
		r.numbers = append(r.numbers, r.claimOrNumber(p.byScopeText[string(row.scopeText)], row.hash, row.Line))
	}
	return nil
}

// appendScopeText appends the scope's values in the decoded record, each after its length.
// It returns nothing if one is bad or NULL.
func (r *reader) appendScopeText(dst []byte) []byte {
	for _, c := range r.scope {
		if c.constant != nil {
			continue
		}
		cell, start := r.cells[c.cell], len(dst)
		out, null, err := c.codecFor(&cell).Append(append(dst, 0, 0, 0, 0), cell.Text, values.Text)
		if cell.Kind != source.Value || null || err != nil {
			return nil
		}
		dst = out
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

// cutScopeText takes the first value off what appendScopeText wrote.
func cutScopeText(scopeText string) (value, rest string) {
	end := 4 + binary.BigEndian.Uint32([]byte(scopeText[:4]))
	return scopeText[4:end], scopeText[end:]
}
