package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// journalRun is the run after which the journal is measured: a first load, and 90 more.
const journalRun = 91

const wholeRows = "TABLE person"

// baselineSeconds is the median time of a case's baseline. It counts the runs that other cases have made.
func (l *lab) baselineSeconds(ctx context.Context, c benchCase, rounds int) (float64, error) {
	baseline, err := l.prepare(ctx, c.baseline)
	if err != nil {
		return 0, err
	}
	key := identity(c.baseline)
	for len(l.baselines[key]) < rounds {
		s, err := l.sample(ctx, baseline)
		if err != nil {
			return 0, err
		}
		l.baselines[key] = append(l.baselines[key], s)
	}
	return summarise(l.baselines[key]).seconds, nil
}

// journalStudy times the commands that read the journal, beside the seconds of a baseline's run.
type journalStudy struct {
	baseline float64
	// handle is that of a row which the last run changed, and before is the digest of wholeRows before that run.
	handle, before string
}

// measure works on copies, so that further runs find the database as it was.
func (s journalStudy) measure(ctx context.Context, l *lab) (found string, err error) {
	const (
		original = "aged"
		sizes    = `SELECT (SELECT max(id) FROM couplet.runs), sum(size) FILTER (WHERE relname = 'journal'),
				sum(size) FILTER (WHERE relname = 'journal_rows'), sum(size), pg_total_relation_size('person')
			FROM pg_class, pg_total_relation_size(oid) size WHERE relnamespace = 'couplet'::regnamespace AND relkind = 'r' AND relname LIKE 'journal%'`
	)
	var last int
	var changes, images, all, target float64
	if err := l.query(ctx, runDatabase, sizes, &last, &changes, &images, &all, &target); err != nil {
		return "", err
	}
	if err := l.query(ctx, "postgres", "ALTER DATABASE "+runDatabase+" RENAME TO "+original); err != nil {
		return "", err
	}
	lines := []string{"command\tseconds\tof a baseline run\ttarget\tWAL MB"}
	for _, command := range []struct {
		name, target string
		timed        step
	}{
		{"history of one row", "under 0.1", couplet("staff", nil, "history", "staff.people", "--handle", s.handle)},
		{"undo of the last run", "at most 1", couplet("staff", nil, "undo", strconv.Itoa(last))},
	} {
		t, err := l.trialOn(ctx, original, command.timed)
		samples := make([]sample, studyRounds)
		for round := 0; round < studyRounds && err == nil; round++ {
			samples[round], err = l.sample(ctx, t)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", command.name, err)
		}
		took := summarise(samples)
		lines = append(lines, fmt.Sprintf("%s\t%.3f\t%.2f\t%s\t%.1f", command.name, took.seconds, took.seconds/s.baseline, command.target, took.walBytes/mb))
	}
	found = fmt.Sprintf("after run %d, median of %d, against %.3f s for the baseline with 1%% changed\n%s\n"+
		"the journal takes %.1f MB, beside %.1f for the target: journal %.1f, journal_rows %.1f, its other tables %.2f",
		last, studyRounds, s.baseline, columns(lines...), all/mb, target/mb, changes/mb, images/mb, (all-changes-images)/mb)
	return found, errors.Join(l.expect(ctx, wholeRows, s.before),
		l.query(ctx, "postgres", "DROP DATABASE "+runDatabase),
		l.query(ctx, "postgres", "ALTER DATABASE "+original+" RENAME TO "+runDatabase))
}
