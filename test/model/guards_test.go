package model_test

import (
	"errors"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet"
)

var errEmptyDelivery = errors.New("the delivery is empty")

// limit is a count, a percentage, or empty for none.
type limit string

func (l limit) exceeded(rows, known int64) bool {
	digits, percent := strings.CutSuffix(string(l), "%")
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err != nil:
		return false
	case percent:
		return rows > 10 && known > 0 && rows*100 > n*known
	}
	return rows > n
}

// tally is what the model counts of one couple in one run.
type tally struct {
	rowCounts
	// known counts the handles that upstream had before the run, and delivered those that it has now.
	known, delivered int64
	// left counts the rows of the target that leave upstream, and set those of them that missing.set wrote.
	left, set int64
	// lost counts the synced rows that the run is the first to find missing from the target.
	lost int64
	// synced counts the rows that were not known to be missing before the run, and present those of them that the target has.
	synced, present int64
}

// stops lists the guards that stop a couple.
func (m *mergeModel) stops(c modelCouple, n tally) (stops []couplet.GuardCode) {
	if !m.guarded {
		return nil
	}
	emptied := n.synced > 1 && n.present == 0
	for _, check := range []struct {
		guard couplet.GuardCode
		stops bool
	}{
		{couplet.EmptySource, n.delivered == 0 && (!m.incremental() || n.known > 0)},
		{couplet.MaxDelete, c.missing != "keep" && c.maxDelete.exceeded(n.left, n.known)},
		{couplet.EmptiedTarget, emptied},
		{couplet.MaxLocalDelete, !emptied && c.maxDelete.exceeded(n.lost, n.known)},
		{couplet.MaxUpdate, c.maxUpdate.exceeded(n.Updated-n.set, n.known)},
		{couplet.MaxInsert, c.maxInsert.exceeded(n.Inserted, n.known)},
	} {
		if check.stops {
			stops = append(stops, check.guard)
		}
	}
	return stops
}

// countKnown takes stock of a couple's rows before a run, and notes those that are missing from the target.
func (m *mergeModel) countKnown(c modelCouple, upstream map[rowKey]cellValues, n *tally) {
	for key, mem := range m.memories {
		if key.couple != c.name {
			continue
		}
		_, delivered := upstream[key.at]
		returns := mem.gone && delivered && !mem.excluded && m.exists(key.at)
		if returns || !mem.gone && mem.applied && !m.foundMissing[key] {
			if n.synced++; m.exists(key.at) {
				n.present++
			}
		}
		if mem.gone {
			continue
		}
		n.known++
		missing := mem.applied && !m.exists(key.at)
		if delivered && missing && !m.foundMissing[key] {
			n.lost++
		}
		m.foundMissing[key] = missing
	}
}
