package acceptance_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// By default the properties are quick and repeatable. To search longer, and elsewhere:
//
//	go test ./test/acceptance -run TestModel -timeout 0 -rapid.checks 1000 -rapid.seed 0
func init() {
	for name, value := range map[string]string{
		"rapid.checks": "4", "rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "0s",
	} {
		if os.Getenv(strings.ToUpper(strings.ReplaceAll(name, ".", "_"))) == "" {
			if err := flag.Set(name, value); err != nil {
				panic(err)
			}
		}
	}
}

// TestModelMerge is the merge table itself, from every kind of couple source.
func TestModelMerge(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement { return drawArrangement(t, drawCouple(t, "one", "items")) })
}

func TestModelPolicies(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement {
		c := drawCouple(t, "one", "items")
		drawPolicies(t, &c)
		c.missing = drawOne(t, setUnsynced, setSynced, "keep", "force", "delete")
		return drawArrangement(t, c)
	})
}

func TestModelIncrements(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement {
		a := drawArrangement(t, drawCouple(t, "one", "items"))
		// Where other tables are read, the contract leaves open when an overwrite column of another slice is put right.
		if !a.readsOtherTables() {
			drawPolicies(t, &a.couples[0])
		}
		a.load, a.composite = drawOne(t, "scope", "constant scope", "append"), true
		return a
	})
}

func TestModelConfigurationChanges(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement {
		c := drawCouple(t, "one", "items")
		c.defaults.adopt = drawOne(t, "local", "upstream")
		c.missing = drawOne(t, "delete", "delete", "keep")
		return drawArrangement(t, c)
	}, userReconfigures, userReconfigures, userReconfigures)
}

func TestModelLookup(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement {
		parents := modelCouple{
			stream: "one", name: "parents", target: parentTable, where: parentFilter,
			missing: "delete", insert: true, distinct: true,
		}
		parents.columns[colA].expression = "value: q"
		items := drawCouple(t, "one", "items")
		items.columns[colParent].expression, items.wait = lookupColumn, rapid.Bool().Draw(t, "wait")
		a := drawArrangement(t, parents, items)
		a.foreignKey = drawOne(t, true, false)
		return a
	}, userMovesToParent)
}

func TestModelSharingByRows(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement {
		first, second := drawCouple(t, "one", "first"), drawCouple(t, drawOne(t, "two", "two", "one"), "second")
		first.missing = drawOne(t, "delete", "delete", "keep", "force")
		second.missing = first.missing
		a := drawArrangement(t, first, second)
		// In one stream, the contract leaves open when a couple that reads other tables claims its rows.
		if a.readsOtherTables() {
			a.couples[1].stream = "two"
		}
		return a
	})
}

func TestModelSharingByColumns(t *testing.T) {
	checkHistories(t, func(t *rapid.T) arrangement {
		owner, extra := drawCouple(t, "one", "owner"), drawCouple(t, "two", "extra")
		extra.insert, extra.missing = false, "keep"
		owner.columns[colC], extra.columns[colA] = modelMapping{}, modelMapping{}
		extra.columns[colC].expression = drawExpression(t)
		return drawArrangement(t, rapid.Permutation([]modelCouple{owner, extra}).Draw(t, "order")...)
	})
}

func drawArrangement(t *rapid.T, couples ...modelCouple) arrangement {
	return arrangement{
		source: drawOne(t, "managed", "managed", "table", "view", "query"), load: "snapshot",
		composite: rapid.Bool().Draw(t, "composite"), trigger: drawOne(t, false, false, true), couples: couples,
	}
}

func drawCouple(t *rapid.T, stream, name string) modelCouple {
	c := modelCouple{
		stream: stream, name: name, target: itemTable, where: drawWhere(t), missing: "delete", insert: true,
		distinct: drawOne(t, false, false, true), stamped: drawOne(t, false, false, true),
	}
	c.columns[colA].expression = drawExpression(t)
	c.columns[colB].expression = drawOne(t, "from: y", drawExpression(t), "")
	c.columns[colC].expression = drawOne(t, "", drawExpression(t))
	return c
}

func drawExpression(t *rapid.T) string {
	return drawOne(t, "from: x", "from: y", `sql: "lower(x)"`, `sql: "coalesce(y, x)"`, "value: q", subqueryColumn)
}

func drawWhere(t *rapid.T) string {
	return drawOne(t, "", "", "tag IS DISTINCT FROM 'q'", "tag <> 'p'")
}

func drawPolicies(t *rapid.T, c *modelCouple) {
	for _, policy := range []*cellPolicy{&c.defaults, &c.columns[colA].cellPolicy} {
		*policy = cellPolicy{drawOne(t, "", "overwrite", "until_changed", "keep"), drawOne(t, "", "upstream", "local")}
	}
}

// checkHistories plays random histories. One that fails is cut down to the steps that it needs.
func checkHistories(t *testing.T, arrange func(*rapid.T) arrangement, extra ...stepDrawer) {
	t.Helper()
	s := setup(t, "")
	var shortest disagreement
	rapid.Check(t, func(t *rapid.T) {
		a := arrange(t)
		history := drawHistory(t, a, extra)
		if found := replayBothWays(s, a, history); found != "" {
			// Dropping steps takes far fewer replays than rapid's own shrinking.
			for size := len(history) / 2; size > 0 && shortest == ""; size /= 2 {
				for end := len(history); end >= size; end -= size {
					shorter := slices.Concat(history[:end-size], history[end:])
					if still := replayBothWays(s, a, shorter); still != "" {
						history, found = shorter, still
					}
				}
			}
			if shortest == "" {
				shortest = found
			}
			t.Fatalf("\n%s", shortest)
		}
	})
}

// replayBothWays plays a history twice, the second time always with Full.
func replayBothWays(s *site, a arrangement, history []historyStep) disagreement {
	quick, found := replayHistory(s, a, history, false)
	if found != "" {
		return found
	}
	full, found := replayHistory(s, a, history, true)
	// Only in a lookup does the model let Full make a difference, so elsewhere the targets are known to agree.
	// That leaves the counts that the model does not predict.
	if diff := cmp.Diff(full.reports, quick.reports); found == "" && diff != "" && !a.hasLookup() {
		return disagreement(strings.Join(quick.script, "\n") + "\nreports (-full +quick):\n" + diff)
	}
	return found
}

// drawHistory starts with some local rows and a first delivery, and goes on in rounds of changes and a command.
func drawHistory(t *rapid.T, a arrangement, extra []stepDrawer) []historyStep {
	oneOf := func(drawers ...stepDrawer) *rapid.Generator[historyStep] {
		return rapid.Custom(func(t *rapid.T) historyStep { return drawOne(t, drawers...)(t, a) })
	}
	history := rapid.SliceOfN(oneOf(userInserts), 0, 2).Draw(t, "local rows")
	for _, stream := range a.streams() {
		for _, at := range a.places(itemTable) {
			if drawOne(t, false, true, true, true) {
				history = append(history, drawPut(t, a, stream, at))
			}
		}
	}
	changes := oneOf(append([]stepDrawer{
		upstreamDropsOrRestores, userEdits, upstreamChanges, upstreamPuts, userDeletes, userInserts,
		upstreamDropsOrRestores, userEdits, upstreamChanges, userReverts, userRefersOrLetsGo, userEditsHandle,
		userChangesWhatCouplesRead, upstreamReorders,
	}, extra...)...)
	commands := oneOf(coupletRuns, coupletRuns, coupletRuns, coupletRuns, coupletRuns, coupletReleases, coupletLists)
	round := rapid.Custom(func(t *rapid.T) []historyStep {
		return append(rapid.SliceOfN(changes, 0, 8).Draw(t, "changes"), commands.Draw(t, "command"))
	})
	// A slice is short more often than not, so a history is made of several.
	for range 4 {
		history = append(history, slices.Concat(rapid.SliceOfN(round, 0, 10).Draw(t, "rounds")...)...)
	}
	return history
}
