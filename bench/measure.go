package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// sample is what one timed process cost, and the rows it left.
type sample struct {
	seconds, peakBytes, walBytes float64
	digest                       string
}

// result holds each side's median time and WAL, and its highest peak of memory.
type result struct {
	benchCase
	ours, theirs sample
}

// prepareBoth returns Couplet's trial and the baseline's.
func (l *lab) prepareBoth(ctx context.Context, c benchCase) (ours, theirs trial, err error) {
	if ours, err = l.prepare(ctx, c.couplet); err == nil {
		theirs, err = l.prepare(ctx, c.baseline)
	}
	return ours, theirs, err
}

// measure runs the two sides in turn, and fails if they ever end with different rows.
func (l *lab) measure(ctx context.Context, c benchCase, rounds int, progress io.Writer) (result, error) {
	ourTrial, theirTrial, err := l.prepareBoth(ctx, c)
	if err != nil {
		return result{}, err
	}
	var ours, theirs []sample
	for round := range rounds {
		their, err := l.sample(ctx, theirTrial, c.rows)
		if err != nil {
			return result{}, err
		}
		our, err := l.sample(ctx, ourTrial, c.rows)
		if err != nil {
			return result{}, err
		}
		want := their.digest
		if c.readOnly {
			if want, err = l.digest(ctx, ourTrial.template, c.rows); err != nil {
				return result{}, err
			}
		}
		if our.digest != want {
			return result{}, fmt.Errorf("the rows differ: Couplet left %s, and should have left %s", our.digest, want)
		}
		fmt.Fprintf(progress, "%s, round %d: baseline %.3f s, Couplet %.3f s\n", c.name, round+1, their.seconds, our.seconds)
		ours, theirs = append(ours, our), append(theirs, their)
	}
	return result{c, summarise(ours), summarise(theirs)}, nil
}

func (l *lab) sample(ctx context.Context, t trial, rows string) (s sample, err error) {
	const walPosition = "SELECT pg_current_wal_insert_lsn() - '0/0'"
	if _, err := t.reset.run(ctx); err != nil {
		return s, err
	}
	var before, after float64
	if err := l.query(ctx, "postgres", walPosition, &before); err != nil {
		return s, err
	}
	start := time.Now()
	state, err := t.timed.run(ctx)
	if err != nil {
		return s, err
	}
	s.seconds = time.Since(start).Seconds()
	if err := l.query(ctx, "postgres", walPosition, &after); err != nil {
		return s, err
	}
	s.peakBytes, s.walBytes = peakMemory(state), after-before
	s.digest, err = l.digest(ctx, runDatabase, rows)
	return s, err
}

// digest sums up a query's rows, whatever their order.
func (l *lab) digest(ctx context.Context, database, rows string) (digest string, err error) {
	err = l.query(ctx, database,
		"SELECT format('%s rows with checksum %s', count(*), sum(hashtextextended(r::text, 0))) FROM ("+rows+") r", &digest)
	return digest, err
}

func summarise(samples []sample) sample {
	var seconds, wal []float64
	var peak float64
	for _, s := range samples {
		seconds, wal, peak = append(seconds, s.seconds), append(wal, s.walBytes), max(peak, s.peakBytes)
	}
	return sample{seconds: median(seconds), walBytes: median(wal), peakBytes: peak}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
