package acceptance_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet"
)

// playback plays a history on a site and on the model, and compares them after each command.
type playback struct {
	mergeModel
	site *site
	// client lasts as long as the configuration and slice do, so that what it caches is tested too.
	client *couplet.Client
	// slice is the value of a constant scope.
	slice int
	// unapplied holds the couples that have not run since they were configured.
	unapplied map[string]bool
	dropped   map[place]feedRecord
	reports   [][]couplet.CoupleReport
	// script is the history so far, as a person would repeat it.
	script []string
}

// disagreement ends a replay. It is the script, and how the engine and the model differ after it.
type disagreement string

// replayHistory starts from an empty database.
func replayHistory(s *site, a arrangement, history []historyStep, full bool) (r *playback, found disagreement) {
	s.Exec("DROP SCHEMA IF EXISTS public, couplet, couplet_data CASCADE; CREATE SCHEMA public;" + a.schema())
	r = &playback{mergeModel: newMergeModel(a, full), site: s, unapplied: map[string]bool{}, dropped: map[place]feedRecord{}}
	r.note("full: %t, trigger: %t, foreign key: %t", full, a.trigger, a.foreignKey)
	r.configure(a.couples...)
	defer func() {
		r.client.Close()
		if p := recover(); p != nil {
			if found, _ = p.(disagreement); found == "" {
				panic(p)
			}
		}
	}()
	for _, step := range history {
		step(r)
	}
	return r, ""
}

func (r *playback) configure(changed ...modelCouple) {
	r.note("%s", strings.Join(r.configuration(), "\n"))
	r.site.configure(r.configuration()...)
	for _, c := range changed {
		r.unapplied[c.name] = true
	}
	r.open()
}

func (r *playback) open() {
	if r.client != nil {
		r.client.Close()
	}
	var err error
	r.client, err = couplet.Open(filepath.Join(r.site.dir, "couplet.yaml"), couplet.Options{
		Vars: map[string]string{"TEST_DATABASE": r.site.URL, "PART": strconv.Itoa(r.slice)},
	})
	r.site.must(err)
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

// command holds the engine to the model's prediction: the state after, and either counts or a failure.
func (r *playback) command(name string, after *mergeModel, counts map[string]*rowCounts, failure error, call coupletCall) {
	r.note("couplet %s", name)
	before := r.readTargets()
	report, err := call(context.Background())
	if (err == nil) != (failure == nil) {
		r.fail("the model's error is %v, and the engine's is %v", failure, err)
	}
	previous := r.rows
	r.mergeModel = *after
	now := r.readTargets()
	r.checkRows(now)
	for at, row := range r.rows {
		if previous[at].id == row.id && before[at.String()].id != now[at.String()].id {
			r.fail("%v has a new id", at)
		}
		if !r.written[at] && before[at.String()].version != now[at.String()].version {
			r.fail("%v was written, though it did not change", at)
		}
	}
	if counts != nil {
		got := map[string]*rowCounts{}
		for _, c := range report.Couples {
			got[c.Name] = &rowCounts{c.Inserted, c.Updated, c.Deleted, c.Held, c.Waiting}
		}
		r.same("counts", counts, got)
		r.reports = append(r.reports, report.Couples)
	}
	r.checkDifferences()
}

type storedRow struct{ id, version, cells string }

// readTargets names a parent by its handle, as ids are not the same in the model and the database.
func (r *playback) readTargets() map[string]storedRow {
	rows := map[string]storedRow{}
	for _, line := range r.site.Rows(`
		SELECT format('%s %s/%s', t.tableoid::regclass, t.part, t.k), t.id, t.xmin,
			format('a=%s b=%s c=%s note=%s seen=%s active=%s parent_id=%s referred=%s',
				t.a, t.b, t.c, t.note, t.seen, t.active, coalesce(p.k, -t.parent_id),
				(t.tableoid = 'item'::regclass AND t.id IN (TABLE child))::text)
		FROM (SELECT tableoid, xmin, * FROM item UNION ALL SELECT tableoid, xmin, * FROM parent) t
		LEFT JOIN parent p ON p.id = t.parent_id`) {
		fields := strings.Split(line, "|")
		rows[fields[0]] = storedRow{fields[1], fields[2], fields[3]}
	}
	return rows
}

func (r *playback) checkRows(stored map[string]storedRow) {
	want, got := map[string]string{}, map[string]string{}
	for at, row := range r.rows {
		for _, parent := range r.places(parentTable) {
			if id := r.rows[at].cells[colParent]; id != "" && id == r.idOf(parent) {
				row.cells[colParent] = strconv.Itoa(parent.k)
			}
		}
		for col, value := range row.cells {
			want[at.String()] += columnNames[col] + "=" + value + " "
		}
		want[at.String()] += "referred=" + strconv.FormatBool(row.referred)
	}
	for at, row := range stored {
		got[at] = row.cells
	}
	r.same("targets", want, got)
}

func (r *playback) checkDifferences() {
	if len(r.unapplied) > 0 {
		return
	}
	text := func(value *string) string {
		if value == nil {
			return ""
		}
		return *value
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
