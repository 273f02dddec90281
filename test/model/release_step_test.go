package model_test

import (
	"context"
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet"
)

func coupletReleases(t *rapid.T, a arrangement) historyStep {
	c := drawOne(t, a.couples...)
	at, col := drawRow(t, a, c.target), drawOne(t, colA, colB, colValue, colC)
	options := couplet.ReleaseOptions{Stream: c.stream, Couple: c.name}
	options.All, options.DryRun = drawOne(t, true, false), drawOne(t, false, false, false, true)
	handles := a.handles(c.target)
	if !options.All {
		options.Handle, handles = a.handleOf(at), []rowKey{at}
	}
	switch drawOne(t, "rows", "exclusions", "column") {
	case "exclusions":
		options.Exclusions = true
	case "column":
		options.Column = columnNames[col]
	}
	return func(r *playback) {
		c := r.coupleNamed(c.name)
		known := slices.ContainsFunc(handles, func(at rowKey) bool { return r.memories[claim{c.name, at}].applied })
		if len(r.unapplied) > 0 || !known || options.Column != "" && !c.maps(col) {
			return
		}
		after := r.begin()
		if !after.release(c, handles, options.Column, options.Exclusions) || after.breaksConstraint() {
			return // The documentation does not say what becomes of a cell that cannot be released.
		}
		if options.DryRun {
			after = r.begin()
		}
		_, _ = r.command(fmt.Sprintf("release %+v", options), after, nil, func(ctx context.Context) (*couplet.Report, error) {
			return r.client.Release(ctx, options)
		})
	}
}

// coupletLists checks Overrides between runs, when it has to find local changes by itself.
func coupletLists(*rapid.T, arrangement) historyStep { return (*playback).checkDifferences }
