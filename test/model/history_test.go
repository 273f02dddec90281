package model_test

import (
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/couplet-db/couplet/internal/testdb/testsite"
)

// history is all that happens to one installation.
type history struct {
	arrangement
	// sizes replaces the engine's thresholds.
	sizes map[string]int64
	steps []historyStep
}

// A historyStep is drawn without regard to the state, so that any step can be dropped from a failing history.
// One that does not apply does nothing.
type historyStep func(*playback)

type stepDrawer func(*rapid.T, arrangement) historyStep

// draw starts with some local rows and a first delivery, and goes on in rounds of changes and a command.
func (s scenario) draw(t *rapid.T, covered *coverage) history {
	a := s.arrange(t)
	oneOf := func(drawers ...stepDrawer) *rapid.Generator[historyStep] {
		return rapid.Custom(func(t *rapid.T) historyStep { return drawOne(t, drawers...)(t, a) })
	}
	steps := rapid.SliceOfN(oneOf(userInserts), 0, 2).Draw(t, "local rows")
	for _, stream := range a.streams() {
		for _, at := range a.handles(itemTable) {
			if drawOne(t, true, false, true, true) {
				steps = append(steps, drawPut(t, a, stream, at))
			}
		}
	}
	changes := oneOf(slices.Concat(s.steps, []stepDrawer{
		upstreamDropsOrRestores, userEdits, upstreamChanges, upstreamPuts, userDeletes, userInserts,
		upstreamDropsOrRestores, userEdits, upstreamChanges, userReverts, userRefersOrLetsGo, userEditsHandle,
		userChangesWhatCouplesRead, upstreamReorders, upstreamChangesMany, upstreamDropsOrRestoresMany,
	}, s.steps)...)
	commands := oneOf(coupletRuns, coupletRuns, coupletRuns, coupletRuns, coupletRuns, coupletReleases, coupletLists, coupletUndoes)
	round := rapid.Custom(func(t *rapid.T) []historyStep {
		return append(rapid.SliceOfN(changes, 0, 8).Draw(t, "changes"), commands.Draw(t, "command"))
	})
	// A slice is short more often than not, so a history is made of several.
	for range 3 {
		steps = append(steps, slices.Concat(rapid.SliceOfN(round, 0, 10).Draw(t, "rounds")...)...)
	}
	return history{a, covered.drawSizes(t), append(steps, coupletUndoesAroundEdits(t, a))}
}

// check plays the history. One that fails is cut down to the steps that it needs,
// which takes far fewer replays than rapid's own shrinking.
func (h history) check(site *testsite.Site, covered *coverage) disagreement {
	found, played := h.playBothWays(site, covered)
	h.steps = h.steps[:played]
	for size := len(h.steps) / 2; size > 0 && found != ""; size /= 2 {
		for end := len(h.steps) - 1; end >= size; end = min(end-size, len(h.steps)-1) {
			shorter := h
			shorter.steps = slices.Concat(h.steps[:end-size], h.steps[end:])
			if still, played := shorter.playBothWays(site, covered); still != "" {
				h.steps, found = shorter.steps[:played], still
			}
		}
	}
	return found
}

// playBothWays plays a history twice, the second time with Full and with the other strategies.
// It also returns how many steps it came to.
func (h history) playBothWays(site *testsite.Site, covered *coverage) (disagreement, int) {
	quick, found := h.play(site, false)
	covered.record(quick.observer)
	if found != "" {
		return found, quick.played
	}
	h.sizes = covered.opposite(h.sizes)
	full, found := h.play(site, true)
	covered.record(full.observer)
	// Only in a lookup does the model let Full make a difference, so elsewhere the targets are known to agree.
	// That leaves the counts that the model does not predict.
	if diff := cmp.Diff(full.reports, quick.reports); found == "" && diff != "" && !h.hasLookup() {
		found = disagreement(strings.Join(quick.script, "\n") + "\nreports (-full +quick):\n" + diff)
	}
	return found, full.played
}
