package refresh

import (
	"context"
	"encoding/binary"

	"github.com/couplet-db/couplet/internal/values"
	"github.com/couplet-db/couplet/source"
)

// warmed is the number of lookups whose memory is fetched together.
const warmed = 256

// claim matches records with the rows that the table has, and gives an owner to each of the others.
func (r *reader) claim(ctx context.Context, records []source.Record) error {
	only := r.prints.only
	if only == nil {
		return r.claimBySlice(ctx, records)
	}
	for i, record := range records {
		if i%warmed == 0 {
			only.Warm(r.hashes[i:min(i+warmed, len(records))])
		}
		if !only.Claim(r.hashes[i], record.Line) {
			r.owners[i] = only
		}
	}
	return nil
}

// claimBySlice asks the server once for all the slices that the records are the first to name.
func (r *reader) claimBySlice(ctx context.Context, records []source.Record) error {
	p := r.prints
	claim := func(i int, s *slice) {
		if r.latest = s; !s.Claim(r.hashes[i], records[i].Line) {
			r.owners[i] = s
		}
	}
	var spelling []byte
	var spellings []string
	waiting := map[string][]int{}
	for i, record := range records {
		// Equal bytes are in the same slice, so a match spares the decoding.
		if r.latest != nil && r.latest.Claim(r.hashes[i], record.Line) {
			continue
		}
		bad, err := r.decode(record)
		if err != nil {
			return err
		}
		if bad == nil {
			spelling = r.spellScope(spelling[:0])
		}
		if bad != nil || spelling == nil {
			claim(i, &p.limbo)
		} else if s := p.bySpelling[string(spelling)]; s != nil {
			claim(i, s)
		} else {
			key := string(spelling)
			if waiting[key] == nil {
				spellings = append(spellings, key)
			}
			waiting[key] = append(waiting[key], i)
		}
	}
	if spellings == nil {
		return nil
	}
	r.connMu.Lock()
	defer r.connMu.Unlock()
	if err := p.resolve(ctx, spellings); err != nil {
		return err
	}
	for _, spelling := range spellings {
		for _, i := range waiting[spelling] {
			claim(i, p.bySpelling[spelling])
		}
	}
	return nil
}

// spellScope appends the scope's values in the decoded record, each after its length.
// It returns nil if one is bad or NULL.
func (r *reader) spellScope(dst []byte) []byte {
	for _, c := range r.scope {
		if c.constant != nil {
			continue
		}
		cell, start := r.cells[c.cell], len(dst)
		out, null, err := c.codec.Append(append(dst, 0, 0, 0, 0), cell.Text, values.Text)
		if cell.Kind != source.Value || null || err != nil {
			return nil
		}
		dst = out
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

// cutSpelling takes the first value off what spellScope wrote.
func cutSpelling(spelling string) (value, rest string) {
	end := 4 + binary.BigEndian.Uint32([]byte(spelling[:4]))
	return spelling[4:end], spelling[end:]
}
