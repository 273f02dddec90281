package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet"
)

// runStep is one run, or plan, of one stream.
type runStep struct {
	stream  string
	options couplet.RunOptions
	// slice is the part that a scoped delivery holds. Unless the scope is constant, 2 stands for both.
	slice int
	// plan is "", "first" or "only".
	plan string
	// fault is "", "bad value", "duplicate" or "assert".
	fault string
}

func coupletRuns(t *rapid.T, a arrangement) historyStep {
	s := runStep{stream: drawStream(t, a), slice: drawOne(t, 0, 1, 2)}
	if a.load == "constant scope" {
		s.slice %= 2
	}
	one := []string{drawOne(t, a.couplesOf(s.stream)...).name}
	switch rapid.IntRange(0, 19).Draw(t, "kind") {
	case 4, 5, 6:
		s.options.RefreshOnly = true
	case 7, 8:
		s.options.CoupleOnly = true
	case 9, 10:
		s.options.Couples = one
	case 11:
		s.options.CoupleOnly, s.options.Couples = true, one
	case 12, 13:
		s.plan = "first"
	case 14:
		s.plan = "only"
	case 15, 16:
		s.fault = drawOne(t, "assert", "duplicate", "bad value")
	}
	return s.play
}

func (s runStep) play(r *playback) {
	s.options.Full = r.full
	delivery := s.delivery(r)
	if r.load == "constant scope" && r.slice != s.slice {
		r.slice = s.slice
		r.note("PART=%d", r.slice)
		r.open()
	}
	if !s.options.CoupleOnly {
		r.deliver(s.stream, delivery, s.fault == "bad value")
	}
	if s.fault == "assert" {
		r.exec("INSERT INTO tripwire DEFAULT VALUES")
		defer r.exec("DELETE FROM tripwire")
	}
	after := r.begin()
	counts, failure := s.predict(after, delivery)
	if s.plan != "" {
		r.command("plan "+s.String(), r.begin(), counts, failure, func(ctx context.Context) (*couplet.Report, error) {
			return r.client.Plan(ctx, s.stream, s.options, func(couplet.Change) error { return nil })
		})
	}
	if s.plan == "only" {
		return
	}
	if failure != nil {
		after = r.begin()
	}
	for name := range counts {
		delete(r.unapplied, name)
	}
	r.command("run "+s.String(), after, counts, failure, func(ctx context.Context) (*couplet.Report, error) {
		return r.client.Run(ctx, s.stream, s.options)
	})
}

func (s runStep) String() string {
	text := s.stream
	if s.options.RefreshOnly {
		text += " --refresh-only"
	}
	if s.options.CoupleOnly {
		text += " --couple-only"
	}
	for _, name := range s.options.Couples {
		text += " --couple " + name
	}
	return text
}

func (s runStep) delivery(r *playback) []feedRecord {
	records := slices.DeleteFunc(slices.Clone(r.files[s.stream]), func(record feedRecord) bool {
		if r.load == "append" {
			// An increment brings new handles and, where equal rows count once, repeats.
			return slices.ContainsFunc(r.streamTables[s.stream], func(old feedRecord) bool {
				return old.at == record.at && (old.fields != record.fields || !r.couples[0].distinct)
			})
		}
		return r.load != "snapshot" && s.slice != 2 && record.at.part != s.slice
	})
	if s.fault == "duplicate" && len(records) > 0 && r.couples[0].where == "" && !r.couples[0].distinct {
		records = append(records, records[0])
	}
	return records
}

func (s runStep) predict(m *mergeModel, delivery []feedRecord) (map[string]*rowCounts, error) {
	if s.fault == "bad value" || s.fault == "assert" {
		return nil, errors.New(s.fault)
	}
	if !s.options.CoupleOnly {
		m.refresh(s.stream, delivery, s.slice)
	} else if !m.started[s.stream] && m.source == "managed" {
		return nil, errors.New("there is no stream table yet")
	}
	m.started[s.stream] = true
	for _, at := range m.places(itemTable) {
		m.dropUnmappedBases(at)
		for _, c := range m.couplesOf(s.stream) {
			m.arrived[claim{c.name, at}] = m.arrived[claim{c.name, at}] || s.options.CoupleOnly && m.load != "append"
		}
	}
	return m.couple(slices.DeleteFunc(m.couplesOf(s.stream), func(c modelCouple) bool {
		return s.options.RefreshOnly || s.options.Couples != nil && s.options.Couples[0] != c.name
	}))
}

func (r *playback) deliver(stream string, records []feedRecord, badValue bool) {
	lines := []string{"part,k,x,y,tag,p,noise"}
	for _, record := range records {
		fields := strings.Join(record.fields[:], ",")
		lines = append(lines, fmt.Sprintf("%d,%d,%s,%d", record.at.part, record.at.k, fields, record.noise))
	}
	if badValue {
		lines = append(lines, "0,many,,,,,0")
	}
	if r.load == "constant scope" {
		for i, line := range lines {
			_, lines[i], _ = strings.Cut(line, ",")
		}
	}
	r.note("%s.csv: %s", stream, strings.Join(lines, "  "))
	r.site.deliver(stream, lines...)
}

func coupletReleases(t *rapid.T, a arrangement) historyStep {
	c := drawOne(t, a.couples...)
	at, col := drawOne(t, a.places(c.target)...), drawOne(t, colA, colB, colC)
	options := couplet.ReleaseOptions{Selection: couplet.Selection{Stream: c.stream, Couple: c.name}}
	options.All, options.DryRun = drawOne(t, true, false), drawOne(t, false, false, false, true)
	places := a.places(c.target)
	if !options.All {
		options.Handle, places = a.handleOf(at), []place{at}
	}
	switch drawOne(t, "rows", "exclusions", "column") {
	case "exclusions":
		options.Exclusions = true
	case "column":
		options.Column = columnNames[col]
	}
	return func(r *playback) {
		c := r.couples[slices.IndexFunc(r.couples, func(o modelCouple) bool { return o.name == c.name })]
		known := slices.ContainsFunc(places, func(at place) bool { return r.memories[claim{c.name, at}].applied })
		if len(r.unapplied) > 0 || !known || options.Column != "" && !c.maps(col) {
			return
		}
		after := r.begin()
		for _, at := range places {
			if !options.DryRun {
				after.release(c, at, options.Column, options.Exclusions)
			}
		}
		r.command(fmt.Sprintf("release %+v", options), after, nil, nil, func(ctx context.Context) (*couplet.Report, error) {
			return r.client.Release(ctx, options)
		})
	}
}

// coupletLists checks Overrides between runs, when it has to find local changes by itself.
func coupletLists(*rapid.T, arrangement) historyStep { return (*playback).checkDifferences }
