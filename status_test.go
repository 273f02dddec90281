package couplet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

const twoStreams = guarded + `
  copy:
    source: {file: people.csv}
`

func TestRunsAndStatusCoverTheStreamsNamed(t *testing.T) {
	s := newSite(t, twoStreams)
	s.write("people.csv", threePeople)
	for _, stream := range []string{"hr", "copy", "hr", "copy"} {
		must(s.Run(ctx, stream, couplet.RunOptions{}))
	}
	for _, c := range []struct {
		query couplet.RunQuery
		want  []int64
	}{
		{couplet.RunQuery{}, []int64{4, 3, 2, 1}},
		{couplet.RunQuery{Limit: 1}, []int64{4}},
		{couplet.RunQuery{After: 1, Before: 4}, []int64{3, 2}},
		{couplet.RunQuery{Streams: []string{"hr"}}, []int64{3, 1}},
		{couplet.RunQuery{Streams: []string{"hr", "copy"}, Limit: 1}, []int64{4, 3}},
	} {
		var got []int64
		for _, run := range must(s.Runs(ctx, c.query)) {
			got = append(got, run.ID)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got runs %v, want %v", c.query, got, c.want)
		}
	}
	if all, one := must(s.Status(ctx)), must(s.Status(ctx, "copy")); len(all) != 2 || len(one) != 1 || one[0].Last.ID != 4 {
		t.Errorf("got %+v for all streams, and %+v for copy", all, one)
	}
}

func TestOverridesTakesASelectionOrAFilter(t *testing.T) {
	s := newSite(t, guarded)
	must(s.deliver(threePeople))
	must(s.db.Exec(ctx, "UPDATE person SET name = 'Ada L.' WHERE emp_no = 1; DELETE FROM person WHERE emp_no = 2"))
	var kinds []string
	collect := func(d couplet.Difference) error {
		kinds = append(kinds, d.Kind)
		return nil
	}
	check(s.Overrides(ctx, couplet.Selection{Stream: "hr"}, collect))
	check(s.Overrides(ctx, couplet.Filter{Kind: "exclusion"}, collect))
	if want := []string{"override", "exclusion", "exclusion"}; !slices.Equal(kinds, want) {
		t.Errorf("got %q, want %q", kinds, want)
	}
}

func TestCheckOfTablesOnlyOpensNoSource(t *testing.T) {
	s := newSite(t, strings.Replace(guarded, "target: person", "target: persons", 1))
	check(s.Install(ctx))
	all, tables := must(s.Check(ctx)), must(s.Check(ctx, couplet.CheckOptions{TablesOnly: true}))
	if len(tables) != 1 || !strings.Contains(tables[0].Message, `no table "persons"`) || !slices.Contains(all, tables[0]) {
		t.Errorf("got %+v, want only the missing table", tables)
	}
	if !slices.ContainsFunc(all, func(f couplet.Finding) bool { return strings.Contains(f.Message, "people.csv") }) {
		t.Errorf("got %+v, want the missing file too", all)
	}
}
