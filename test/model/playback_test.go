package model_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/strategy"
	"github.com/couplet-db/couplet/internal/testdb/testsite"
)

// playback plays a history on a site and on the model, and compares them after each command.
type playback struct {
	mergeModel
	site     *testsite.Site
	observer *strategy.Observer
	// client lasts as long as the configuration and slice do, so that what it caches is tested too.
	client *couplet.Client
	// slice is the value of a constant scope.
	slice int
	// unapplied holds the couples that have not run since they were configured.
	unapplied map[string]bool
	dropped   map[rowKey]feedRecord
	reports   [][]couplet.CoupleReport
	// script is the history so far, as a person would repeat it.
	script []string
	played int
}

// disagreement ends a replay. It is the script, and how the engine and the model differ after it.
type disagreement string

// play starts from an empty database.
func (h history) play(site *testsite.Site, full bool) (r *playback, found disagreement) {
	site.Exec("DROP SCHEMA IF EXISTS public, couplet, couplet_data CASCADE; CREATE SCHEMA public;" + h.schema())
	r = &playback{
		mergeModel: newMergeModel(h.arrangement, full), site: site, observer: &strategy.Observer{Sizes: h.sizes},
		unapplied: map[string]bool{}, dropped: map[rowKey]feedRecord{},
	}
	r.note("full: %t, trigger: %t, foreign key: %t, unique: %q, v: %s, thresholds: %v", full, h.trigger, h.foreignKey, h.unique, h.valueType.target, h.sizes)
	defer func() {
		r.close()
		if p := recover(); p != nil {
			if found, _ = p.(disagreement); found == "" {
				panic(p)
			}
		}
	}()
	r.configure(h.couples...)
	for _, step := range h.steps {
		r.played++
		step(r)
	}
	return r, ""
}

func (r *playback) configure(changed ...modelCouple) {
	r.note("%s", strings.Join(r.configuration(), "\n"))
	r.site.Configure(r.configuration()...)
	for _, c := range changed {
		r.unapplied[c.name] = true
	}
	r.open()
}

func (r *playback) open() {
	r.close()
	var err error
	if r.client, err = r.site.Open(r.site.URL, couplet.Options{Vars: map[string]string{"PART": strconv.Itoa(r.slice)}}); err != nil {
		r.fail("%v", err)
	}
}

func (r *playback) close() {
	if r.client != nil {
		r.client.Close()
	}
}

func (r *playback) note(format string, args ...any) {
	r.script = append(r.script, fmt.Sprintf(format, args...))
}

func (r *playback) fail(format string, args ...any) {
	r.note(format, args...)
	panic(disagreement(strings.Join(r.script, "\n")))
}

func (r *playback) same(what string, model, engine any) {
	if diff := cmp.Diff(model, engine); diff != "" {
		r.fail("%s (-model +engine):\n%s", what, diff)
	}
}

func (r *playback) exec(format string, args ...any) {
	r.note(format, args...)
	r.site.Exec(fmt.Sprintf(format, args...))
}

type coupletCall func(context.Context) (*couplet.Report, error)

// command checks that a call fails if the model says so, and leaves the targets as they are in after.
func (r *playback) command(name string, after *mergeModel, failure error, call coupletCall) (*couplet.Report, error) {
	r.note("couplet %s", name)
	before := r.readTargets()
	report, err := call(strategy.WithObserver(context.Background(), r.observer))
	if (err == nil) != (failure == nil) {
		r.fail("the model's error is %v, and the engine's is %v", failure, err)
	}
	previous := r.rows
	r.mergeModel = *after
	now := r.readTargets()
	r.same("targets", r.asStored().describe(r.parents()), now.describe(r.parents()))
	for at, row := range r.rows {
		if previous[at].id == row.id && before[at].cells["id"] != now[at].cells["id"] {
			r.fail("%v has a new id", at)
		}
		if !r.written[at] && before[at].version != now[at].version {
			r.fail("%v was written, though it did not change", at)
		}
	}
	r.checkDifferences()
	if err == nil && report.ID != 0 {
		r.checkJournal(report, before, now)
	}
	return report, err
}

func (r *playback) checkCounts(counts map[string]*tally, report *couplet.Report) {
	want, got := map[string]rowCounts{}, map[string]rowCounts{}
	for name, n := range counts {
		want[name] = n.rowCounts
	}
	for _, c := range report.Couples {
		got[c.Name] = rowCounts{c.Inserted, c.Updated, c.Deleted, c.Held, c.Waiting}
	}
	r.same("counts", want, got)
	// Only a full run sees that an edit has ended a conflict, if a later edit puts the value back.
	couples := slices.Clone(report.Couples)
	for i := range couples {
		couples[i].Conflicts = 0
	}
	r.reports = append(r.reports, couples)
}

func (r *playback) checkDifferences() {
	if len(r.unapplied) > 0 {
		return
	}
	var got []string
	err := r.client.Overrides(context.Background(), couplet.Selection{}, func(d couplet.Difference) error {
		line := d.Kind
		if d.Kind == "override" {
			line = describeOverride(d.Column, text(d.Local), text(d.Upstream))
		}
		got = append(got, fmt.Sprintf("%s %v %s", d.Couple, d.Handle, line))
		return nil
	})
	if err != nil {
		r.fail("overrides: %v", err)
	}
	slices.Sort(got)
	r.same("overrides", r.differences(), got)
}
