package model_test

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
)

// delivery is what upstream sends for a run.
func (s runStep) delivery(r *playback) []feedRecord {
	records, loaded := slices.Clone(r.files[s.stream]), r.streamTables[s.stream]
	switch r.load {
	case "upsert":
		records = s.increment(records, loaded)
	case "append":
		// An increment brings new handles and, where equal rows count once, repeats.
		records = slices.DeleteFunc(records, func(record feedRecord) bool {
			return slices.ContainsFunc(loaded, func(old feedRecord) bool {
				return old.at == record.at && (old.fields != record.fields || !r.couples[0].distinct)
			})
		})
	case "scope", "constant scope":
		records = slices.DeleteFunc(records, func(record feedRecord) bool { return s.slice != 2 && record.at.part != s.slice })
	}
	if s.fault == "duplicate" && len(records) > 0 && r.couples[0].where == "" && !r.couples[0].distinct && !r.keyed() {
		records = append(records, records[0])
	}
	if s.fault == "bad value" {
		records = append(records, feedRecord{flaw: badKey})
	}
	return records
}

// increment is the upserts that lead from the loaded rows to upstream's.
func (s runStep) increment(upstream, loaded []feedRecord) (records []feedRecord) {
	for _, old := range loaded {
		if !slices.ContainsFunc(upstream, recordOf(old.at)) {
			records = append(records, feedRecord{at: old.at, deleted: true})
		}
	}
	for _, record := range upstream {
		if s.repeats || !slices.ContainsFunc(loaded, record.sameAs) {
			records = append(records, record)
		}
	}
	if !s.superseded {
		return records
	}
	var earlier []feedRecord
	for i, record := range records {
		if record.flaw == noFlaw {
			earlier = append(earlier, feedRecord{at: record.at, deleted: i%2 == 1, noise: 2})
		}
	}
	return append(earlier, records...)
}

func (r *playback) deliver(stream string, records []feedRecord) {
	lines := [][]string{{"part", "k", "x", "y", "tag", "p", "v", "u", "noise", "op"}}
	for _, record := range records {
		lines = append(lines, record.cells())
	}
	var file strings.Builder
	w := csv.NewWriter(&file)
	for _, cells := range lines {
		if r.load == "constant scope" {
			cells = cells[1:]
		}
		_ = w.Write(cells) // A strings.Builder takes everything.
	}
	w.Flush()
	r.note("%s.csv: %s", stream, strings.ReplaceAll(file.String(), "\n", "  "))
	r.site.Write(stream+".csv", file.String())
}

func (r feedRecord) cells() []string {
	k, rest := strconv.Itoa(r.at.k), []string{strconv.Itoa(r.noise), ""}
	if r.deleted {
		rest[1] = "D"
	}
	switch r.flaw {
	case badValue:
		r.fields[fieldParent] = "many"
	case badKey:
		k = "many"
	case extraCell:
		rest = append(rest, "extra")
	}
	return slices.Concat([]string{strconv.Itoa(r.at.part), k}, r.fields[:], rest)
}
