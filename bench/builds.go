package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// build is one build of Couplet in one case.
type build struct {
	name  string
	trial trial
	// want is the digest of the rows that it must leave, once that is known.
	want    string
	samples []sample
}

// prepareBuilds returns the lab's own build and, if there is one, the other. Builds may differ
// in what they store, so each starts from a database that it prepared itself.
func (l *lab) prepareBuilds(ctx context.Context, c benchCase, other string) (builds []*build, err error) {
	builds, sides := []*build{{name: "Couplet"}}, []side{c.couplet}
	if other != "" {
		if other, err = filepath.Abs(other); err != nil {
			return nil, err
		}
		builds, sides = append(builds, &build{name: "other build"}), append(sides, c.couplet.runBy(other))
	}
	for i, b := range builds {
		if b.trial, err = l.prepare(ctx, sides[i]); err == nil && c.readOnly {
			b.want, err = l.digest(ctx, b.trial.template, c.rows)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return builds, nil
}

// runBy gives every step of a side to another build.
func (s side) runBy(program string) side {
	steps := append(slices.Clone(s.prepare), s.timed)
	for i := range steps {
		steps[i].program = program
	}
	return timeLast(steps...)
}

// sampleBuilds times each build once. They take turns to go first, so that neither always follows the other.
func (l *lab) sampleBuilds(ctx context.Context, c benchCase, builds []*build, round int) error {
	for i := range builds {
		b := builds[(i+round)%len(builds)]
		s, err := l.sample(ctx, b.trial)
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		b.samples = append(b.samples, s)
		got, err := l.digest(ctx, runDatabase, c.rows)
		if err != nil {
			return err
		}
		if b.want == "" {
			// There is no baseline, so the first run says what is right.
			for _, each := range builds {
				each.want = got
			}
		}
		if err := sameRows(got, b.want); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}

func compareBuilds(results []result) string {
	lines := []string{"case\tother s\tCouplet s\tratio\tother peak MB\tCouplet peak MB\tother WAL MB\tCouplet WAL MB"}
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("%s\t%7.3f\t%9.3f\t%5.2f\t%13.0f\t%15.0f\t%12.1f\t%14.1f", r.name,
			r.other.seconds, r.ours.seconds, r.other.seconds/r.ours.seconds,
			r.other.peakBytes/mb, r.ours.peakBytes/mb, r.other.walBytes/mb, r.ours.walBytes/mb))
	}
	return columns(lines...)
}
