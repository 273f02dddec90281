package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	library "github.com/couplet-db/couplet"
)

// command is one way into Couplet, after the first load and some further steps.
type command struct {
	name   string
	before []step
	timed  step
	// syncs is set where the target must end as the baseline leaves it.
	syncs bool
}

func commands(next feed) []command {
	on := func(f feed, args ...string) step { return couplet("staff", f, args...) }
	refresh := on(next, "run", "--refresh-only")
	edited, refreshed := []step{psql("staff/edit.sql", nil)}, []step{refresh}
	check := on(next, "check")
	check.piped = true
	return []command{
		{name: "check", timed: check},
		{name: "discover", timed: on(next, "discover", "staff")},
		{name: "init --dry-run", timed: step{args: []string{"init", next.name(), "--target", "person", "--dry-run"}}},
		{name: "plan", timed: on(next, "plan")},
		{name: "overrides, 1% edited", before: edited, timed: on(nil, "overrides")},
		{name: "release --all, 1% edited", before: edited, timed: on(nil, "release", "staff.people", "--all")},
		{name: "status", timed: on(nil, "status")},
		{name: "runs", timed: on(nil, "runs")},
		{name: "run", timed: on(next, "run"), syncs: true},
		{name: "run --refresh-only", timed: refresh},
		{name: "run --couple-only, after that", before: refreshed, timed: on(nil, "run", "--couple-only"), syncs: true},
		{name: "run --full", timed: on(next, "run", "--full"), syncs: true},
		{name: "SQL couplet.couple, after a refresh", before: refreshed, timed: statement("SELECT * FROM couplet.couple('staff')"), syncs: true},
		{name: "SQL couplet.overrides, 1% edited", before: edited, timed: statement("SELECT * FROM couplet.overrides('staff')")},
	}
}

// everyCommand times each way into Couplet once, beside the case's baseline.
func (c benchCase) everyCommand(ctx context.Context, l *lab) (string, error) {
	ours, theirs, err := l.prepareBoth(ctx, c)
	if err != nil {
		return "", err
	}
	want, err := l.wanted(ctx, c, ours, theirs)
	if err != nil {
		return "", err
	}
	baseline := summarise(l.baselines[identity(c.baseline)]).seconds
	lines := []string{"command\tseconds\tratio\tpeak MB"}
	for _, command := range commands(c.couplet.timed.feed) {
		t, err := l.prepare(ctx, side{slices.Concat(c.couplet.prepare, command.before), command.timed})
		if err != nil {
			return "", err
		}
		s, err := l.sample(ctx, t)
		if err == nil && command.syncs {
			err = l.expect(ctx, c.rows, want)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", command.name, err)
		}
		lines = append(lines, fmt.Sprintf("%s\t%.3f\t%.2f\t%.0f", command.name, s.seconds, baseline/s.seconds, s.peakBytes/mb))
	}
	seconds, err := l.inProcess(ctx, ours, c.couplet.timed.feed)
	if err != nil {
		return "", err
	}
	lines = append(lines, fmt.Sprintf("Go Open and Run\t%.3f\t%.2f\t-", seconds, baseline/seconds))
	return fmt.Sprintf("once each, against %.3f s for the baseline with 1%% changed\n%s", baseline, columns(lines...)), l.expect(ctx, c.rows, want)
}

// inProcess times the library that this program was built with, whatever -couplet says.
func (l *lab) inProcess(ctx context.Context, t trial, f feed) (seconds float64, err error) {
	if _, err := t.reset.run(ctx); err != nil {
		return 0, err
	}
	start := time.Now()
	client, err := library.Open(filepath.Join(l.dir, "staff", "library.yaml"), library.Options{Vars: map[string]string{"LAB_URL": t.timed.url}})
	if err != nil {
		return 0, err
	}
	_, err = client.Run(ctx, "staff", library.RunOptions{File: filepath.Join(l.dir, f.name())})
	client.Close()
	return time.Since(start).Seconds(), err
}
