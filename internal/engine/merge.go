package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// sampleSize is how many of its changes each step of a merge lists for the history.
const sampleSize = 10

// mergeOptions say how the couples are run. What the tables have loaded is in the run's tables.
type mergeOptions struct {
	// plan lists the changes and the guards, and stops at none. dryRun is a release that will be rolled back.
	plan, dryRun bool
	// These are the [types.RunOptions] of the same names.
	full, allowDeletes, force, rehandle bool
	// couples names the only ones to run. It is nil for all.
	couples []string
	// retain is how long the rows of an append or upsert are kept, or 0 for ever.
	retain time.Duration
	// emptyIsNormal is set for a directory of increments, whose files may have no rows.
	emptyIsNormal bool
	// skipLocalDeletes skips the search for rows deleted locally, since a merge made one a moment ago.
	skipLocalDeletes bool
	// release and scope are set for a release only.
	release *releaseStep
	scope   map[string]string
}

func newMergeOptions(req Request) mergeOptions {
	opts := req.Options
	o := mergeOptions{plan: req.Command == CommandPlan, full: opts.Full, allowDeletes: opts.AllowDeletes, force: opts.Force, rehandle: opts.Rehandle}
	if opts.RefreshOnly || len(opts.Couples) > 0 {
		o.couples = append([]string{}, opts.Couples...)
	}
	if req.Command != CommandRelease {
		o.retain = req.Stream.Retain
	}
	return o
}

// mergeArgument is the JSON that couplet.merge takes. The SQL tests whether a key is present, so zero values are left out.
type mergeArgument struct {
	Plan         bool              `json:"plan,omitzero"`
	DryRun       bool              `json:"dry_run,omitzero"`
	Full         bool              `json:"full,omitzero"`
	AllowDeletes bool              `json:"allow_deletes,omitzero"`
	Force        bool              `json:"force,omitzero"`
	Rehandle     bool              `json:"rehandle,omitzero"`
	Couples      []string          `json:"couples,omitzero"`
	Retain       float64           `json:"retain,omitzero"`
	Quiet        bool              `json:"quiet,omitzero"`
	Audited      bool              `json:"audited,omitzero"`
	Release      *releaseStep      `json:"release,omitzero"`
	Scope        map[string]string `json:"scope,omitempty"`
	Refreshed    bool              `json:"refreshed,omitzero"`
	Added        bool              `json:"added,omitzero"`
	Removed      bool              `json:"removed,omitzero"`
	// Files is an array literal with the first row number of each file, where one load took several.
	Files    string   `json:"files,omitzero"`
	Approved []string `json:"approved,omitzero"`
	Sample   int      `json:"sample,omitzero"`
}

func (r *run) mergeArgument() mergeArgument {
	o := r.merging
	arg := mergeArgument{
		Plan: o.plan, DryRun: o.dryRun, Full: o.full, AllowDeletes: o.allowDeletes, Force: o.force, Rehandle: o.rehandle,
		Couples: o.couples, Retain: o.retain.Seconds(), Quiet: o.emptyIsNormal, Audited: o.skipLocalDeletes, Release: o.release, Scope: o.scope,
	}
	for _, t := range r.delivered() {
		loaded := t.delivery.loaded
		arg.Refreshed, arg.Added, arg.Removed = true, arg.Added || loaded.Added > 0, arg.Removed || loaded.Removed > 0
		if starts := t.fileStarts(); starts != nil {
			numbers := make([]string, len(starts))
			for i, start := range starts {
				numbers[i] = strconv.FormatInt(start, 10)
			}
			arg.Files = "{" + strings.Join(numbers, ",") + "}"
		}
	}
	return arg
}

// merge runs the couples, through the same function as a caller from SQL.
func (r *run) merge(ctx context.Context) error {
	r.progress(types.Progress{Phase: "coupling"})
	approved, err := r.approved(ctx)
	if err != nil {
		return err
	}
	options := r.mergeArgument()
	options.Approved = approved
	// A flow of small files takes a sample as often as it searches for local deletes.
	if r.report.Command == CommandRelease {
		options.Sample, r.sampled = maxPicks, true
	} else if !r.sampled && !options.Audited {
		options.Sample, r.sampled = sampleSize, true
	}
	err = session.Try(ctx, r.tx, false, func() error {
		return r.tx.QueryRow(ctx, "SELECT couplet.merge(id, $2) FROM couplet.stream_state WHERE name = $1",
			r.config.Name, store.JSON(options)).Scan(&r.report.Couples)
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "CP002" {
		return r.stopped(ctx, pgErr, approved)
	} else if ok && raisedByCouplet(pgErr) {
		return r.locateFailure(ctx, pgErr)
	}
	return err
}

// locateFailure adds to an error of the merge the lines of the rows at fault, if they are in this run's delivery.
func (r *run) locateFailure(ctx context.Context, cause *pgconn.PgError) error {
	located := &failure.DataError{Code: failure.RefusedRow, Err: cause}
	for _, t := range r.delivered() {
		d := t.delivery
		if located.Lines, located.Column = d.locate(ctx, r.tx, cause.Detail); len(located.Lines) > 0 {
			located.Source, located.Err = d.layout.Name, fmt.Errorf("%s: %w", describeLines(d.layout.Name, located.Lines, located.Column), cause)
			break
		} else if cause.Detail == "" { // It names no row, so nothing points to an earlier delivery.
			located.Source = d.layout.Name
		}
	}
	if cause.Code != "CP001" {
		return located.Err
	}
	return located
}

// locate returns the source's lines and column for the rows that the detail of a merge's error lists.
func (d *delivery) locate(ctx context.Context, tx pgx.Tx, detail string) (lines []int64, column string) {
	var about struct {
		Rows   []string
		Column string
	}
	if json.Unmarshal([]byte(detail), &about) != nil || len(about.Rows) == 0 {
		return nil, ""
	}
	lines, _ = d.loaded.Lines(ctx, tx, about.Rows) // Without them the error still names the handle.
	slices.Sort(lines)
	lines = slices.DeleteFunc(slices.Compact(lines), func(line int64) bool { return line == 0 })
	header := make([]string, len(d.layout.Columns))
	for i, column := range d.layout.Columns {
		header[i] = column.Name
	}
	if match, found := names.Match(about.Column, header); found && about.Column != "" {
		column = match
	}
	return lines, column
}

func describeLines(name string, lines []int64, column string) string {
	parts := make([]string, len(lines))
	for i, line := range lines {
		parts[i] = fmt.Sprint("line ", line)
	}
	text := name + " " + strings.Join(parts, " and ")
	if column != "" {
		text += fmt.Sprintf(", column %q", column)
	}
	return text
}

// listChanges reads what a plan's merge has noted.
func (r *run) listChanges(ctx context.Context, each func(types.Change) error) error {
	if r.report.Couples == nil {
		return nil
	}
	rows, _ := r.tx.Query(ctx, `SELECT coalesce(c.name, ''), x.action, x.handle, coalesce(x.reason, ''), x.cells
		FROM pg_temp.couplet_changes x LEFT JOIN couplet.couple_state c ON c.id = x.couple_id
		WHERE coalesce(c.stream_id = (SELECT id FROM couplet.stream_state WHERE name = $1), true) ORDER BY c.position, x.ctid`, r.config.Name)
	var change types.Change
	var handle []string
	var cells []*string
	_, err := pgx.ForEachRow(rows, []any{&change.Couple, &change.Action, &handle, &change.Reason, &cells}, func() error {
		if change.Action == "guard" {
			r.report.Guards = append(r.report.Guards, change.Reason)
			return nil
		}
		change.Stream, change.Handle, change.Cells = r.config.Name, handle, nil
		for cell := range slices.Chunk(cells, 3) {
			change.Cells = append(change.Cells, types.CellChange{Column: *cell[0], Before: cell[1], After: cell[2]})
		}
		if each == nil {
			return nil
		}
		return each(change)
	})
	return err
}
