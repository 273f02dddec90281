package jsonrows

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// scanners is about as many as one splitter can keep busy.
const scanners = 2

// findKeys returns the top-level keys of all well-formed records, sorted, and the first record.
func findKeys(s *splitter) (keys []string, first source.Record, err error) {
	var mu sync.Mutex
	var group sync.WaitGroup
	all := map[string]bool{}
	for range scanners {
		group.Go(func() {
			var b record.Batch
			k := keySet{known: map[string]bool{}}
			// next shares what the last batch showed, and takes another.
			next := func() bool {
				mu.Lock()
				defer mu.Unlock()
				for _, key := range k.fresh {
					if all[key] = true; len(all) > record.MaxColumns && (err == nil || errors.Is(err, io.EOF)) {
						err = record.ErrorAt(k.line, "the records have more different keys than the limit of %d columns; "+
							"move keys that vary into a nested object", record.MaxColumns)
					}
				}
				if k.fresh = k.fresh[:0]; err == nil {
					err = s.next(&b)
				}
				if err == nil && first.Raw == nil {
					first = source.Record{Raw: bytes.Clone(b.Records[0].Raw), Line: b.Records[0].Line}
				}
				return err == nil
			}
			for next() {
				for _, r := range b.Records {
					k.scan(r)
				}
			}
		})
	}
	if group.Wait(); !errors.Is(err, io.EOF) {
		return nil, first, err
	}
	return slices.Sorted(maps.Keys(all)), first, nil
}

// keySet gathers the keys that one goroutine sees.
type keySet struct {
	known map[string]bool
	// fresh holds the known keys that are yet to be shared, and line is where the last was seen.
	fresh []string
	line  int64
	// leads holds what last came between one value and the next, for each position. Each has a known
	// key. Nearly all records repeat them, which saves finding and looking up their keys.
	leads   [][]byte
	scratch []byte
}

func (k *keySet) scan(r source.Record) {
	raw, checked := r.Raw, false
	if raw[0] != '{' {
		return
	}
	for n, at := 0, 0; at >= 0 && at < len(raw)-1 && len(k.known) <= record.MaxColumns; n++ {
		if n < len(k.leads) && bytes.HasPrefix(raw[at:], k.leads[n]) {
			at = valueEnd(raw, skipSpace(raw, at+len(k.leads[n])))
			continue
		}
		quoted, value := member(raw, at)
		if quoted == nil || value >= len(raw) {
			return
		}
		k.scratch = k.scratch[:0]
		key, reason := unquote(quoted, &k.scratch)
		if !k.known[string(key)] {
			// A broken record has no say in the columns.
			if reason != "" || record.BadText(key) != "" || !checked && !json.Valid(raw) {
				return
			}
			k.known[string(key)], checked = true, true
			k.fresh, k.line = append(k.fresh, string(key)), r.Line
		}
		if n == len(k.leads) && n < record.MaxColumns {
			k.leads = append(k.leads, nil)
		}
		if n < len(k.leads) {
			k.leads[n] = append(k.leads[n][:0], raw[at:value]...)
		}
		at = valueEnd(raw, value)
	}
}
