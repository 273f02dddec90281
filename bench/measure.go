package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// sample is what one timed process cost.
type sample struct {
	seconds, peakBytes, walBytes float64
	end                          time.Time
}

// result holds each side's median time and WAL, and its highest peak of memory.
type result struct {
	benchCase
	ours, theirs sample
	// other is that of the build given with -against.
	other sample
}

// prepareBoth returns Couplet's trial and the baseline's.
func (l *lab) prepareBoth(ctx context.Context, c benchCase) (ours, theirs trial, err error) {
	if ours, err = l.prepare(ctx, c.couplet); err == nil {
		theirs, err = l.prepare(ctx, c.baseline)
	}
	return ours, theirs, err
}

// measure runs the contenders in turn, and fails if a build of Couplet ever ends with the wrong rows.
// A baseline that an earlier case has timed is not run again.
func (l *lab) measure(ctx context.Context, c benchCase, opts options, progress io.Writer) (result, error) {
	builds, err := l.prepareBuilds(ctx, c, opts.against)
	if err != nil {
		return result{}, err
	}
	var baseline trial
	if !opts.noBaseline {
		if baseline, err = l.prepare(ctx, c.baseline); err != nil {
			return result{}, err
		}
		for _, b := range builds {
			if b.want, err = l.wanted(ctx, c, b.trial, baseline); err != nil {
				return result{}, err
			}
		}
	}
	key, rounds := identity(c.baseline), max(opts.rounds, c.minRounds)
	for round := range rounds {
		var times []string
		if !opts.noBaseline {
			if round == len(l.baselines[key]) {
				their, err := l.sample(ctx, baseline)
				if err != nil {
					return result{}, err
				}
				l.baselines[key] = append(l.baselines[key], their)
			}
			times = append(times, fmt.Sprintf("baseline %.3f s", l.baselines[key][round].seconds))
		}
		if err := l.sampleBuilds(ctx, c, builds, round); err != nil {
			return result{}, err
		}
		for _, b := range builds {
			times = append(times, fmt.Sprintf("%s %.3f s", b.name, b.samples[round].seconds))
		}
		fmt.Fprintf(progress, "%s, round %d: %s\n", c.name, round+1, strings.Join(times, ", "))
	}
	r := result{benchCase: c, ours: summarise(builds[0].samples)}
	if opts.against != "" {
		r.other = summarise(builds[1].samples)
	}
	if !opts.noBaseline {
		r.theirs = summarise(l.baselines[key][:rounds])
	}
	return r, nil
}

// expect fails unless the last run left rows with this digest.
func (l *lab) expect(ctx context.Context, rows, want string) error {
	got, err := l.digest(ctx, runDatabase, rows)
	if err != nil {
		return err
	}
	return sameRows(got, want)
}

func sameRows(got, want string) error {
	if got != want {
		return fmt.Errorf("the rows differ: Couplet left %s, and should have left %s", got, want)
	}
	return nil
}

// wanted is the digest of the rows that Couplet must leave. The run that finds it counts as one of the baseline's.
func (l *lab) wanted(ctx context.Context, c benchCase, ours, theirs trial) (string, error) {
	if c.readOnly {
		return l.digest(ctx, ours.template, c.rows)
	}
	key, rows := identity(c.baseline), cmp.Or(c.baselineRows, c.rows)
	if digest, ok := l.digests[key+rows]; ok {
		return digest, nil
	}
	their, err := l.sample(ctx, theirs)
	if err != nil {
		return "", err
	}
	l.baselines[key] = append(l.baselines[key], their)
	digest, err := l.digest(ctx, runDatabase, rows)
	if err == nil {
		l.digests[key+rows] = digest
	}
	return digest, err
}

func (l *lab) sample(ctx context.Context, t trial) (s sample, err error) {
	if _, err := t.reset.run(ctx); err != nil {
		return s, err
	}
	return l.cost(ctx, t.timed)
}

func (l *lab) cost(ctx context.Context, p process) (s sample, err error) {
	const walPosition = "SELECT pg_current_wal_insert_lsn() - '0/0'"
	var before, after float64
	if err := l.query(ctx, "postgres", walPosition, &before); err != nil {
		return s, err
	}
	forgetPeakMemory()
	start := time.Now()
	state, err := p.run(ctx)
	if err != nil {
		return s, err
	}
	s.end = time.Now()
	s.seconds = s.end.Sub(start).Seconds()
	if err := l.query(ctx, "postgres", walPosition, &after); err != nil {
		return s, err
	}
	s.peakBytes, s.walBytes = peakMemory(state), after-before
	return s, nil
}

// digest sums up a query's rows, whatever their order. The record hash spares turning them into text; it is
// linear in its cells, so it is hashed again, or two rows could swap a cell unnoticed.
func (l *lab) digest(ctx context.Context, database, rows string) (digest string, err error) {
	err = l.query(ctx, database,
		"SELECT format('%s rows with checksum %s', count(*), sum(hashint8extended(hash_record_extended(r, 0), 0))) FROM ("+rows+") r", &digest)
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
