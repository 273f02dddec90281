package model_test

import "pgregory.net/rapid"

// scenario is a family of arrangements, with the steps that only they have a use for.
type scenario struct {
	name    string
	arrange func(*rapid.T) arrangement
	steps   []stepDrawer
}

var scenarios = []scenario{
	{"merge", oneCouple, nil},
	{"policies", withPolicies, nil},
	{"slices", withSlices, nil},
	{"constant slices and appends", withConstantSlicesOrAppends, nil},
	{"upserts", withUpserts, nil},
	{"rejects", withRejects, []stepDrawer{upstreamSpoils, upstreamMends}},
	{"retain", withRetain, []stepDrawer{timePasses}},
	{"guards", withGuards, []stepDrawer{upstreamChangesMany, userDeletesMany}},
	{"unique values", withUniqueValues, []stepDrawer{upstreamMovesUniqueValue, userTakesUniqueValue, upstreamMovesUniqueValue}},
	{"refused updates", withRefusals, []stepDrawer{userNotes, upstreamChangesMany}},
	{"soft deletes", withSoftDeletes, []stepDrawer{userDeletes}},
	{"configuration changes", forReconfiguring, []stepDrawer{userReconfigures, userReconfigures}},
	{"lookup", withLookup, []stepDrawer{userMovesToParent}},
	{"self-lookup", withSelfLookup, []stepDrawer{userMovesToParent}},
	{"sharing by rows", sharingRows, nil},
	{"sharing by columns", sharingColumns, nil},
}

// oneCouple is for the merge table itself, from every kind of couple source.
func oneCouple(t *rapid.T) arrangement { return drawArrangement(t, drawCouple(t, "one", "items")) }

func withPolicies(t *rapid.T) arrangement {
	a := oneCouple(t)
	drawPolicies(t, &a.couples[0])
	a.couples[0].missing = drawMissing(t)
	return a
}

// partial is for loads that deliver only some of the rows.
func partial(t *rapid.T, load string) arrangement {
	a := oneCouple(t)
	// Where every row is compared, the contract leaves open when an overwrite column of a row that did not arrive is reverted.
	if a.managed() && !a.readsOtherTables() {
		drawPolicies(t, &a.couples[0])
	}
	a.load, a.composite = load, a.composite || load != "upsert"
	return a
}

func withSlices(t *rapid.T) arrangement { return partial(t, "scope") }

func withConstantSlicesOrAppends(t *rapid.T) arrangement {
	return partial(t, drawOne(t, "constant scope", "append"))
}

func withUpserts(t *rapid.T) arrangement {
	a := partial(t, "upsert")
	a.couples[0].missing = drawOne(t, "delete", drawMissing(t))
	return a
}

func withRejects(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.maxRejects, a.load = drawOne(t, 3, 2), drawOne(t, "snapshot", "snapshot", "snapshot", "upsert")
	a.couples[0].missing = drawOne(t, "delete", drawMissing(t))
	return a
}

func withRetain(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.source, a.retain, a.load = "managed", true, drawOne(t, "upsert", "append")
	return a
}

func withGuards(t *rapid.T) arrangement {
	a := oneCouple(t)
	// A percentage never stops 10 rows or fewer.
	a.guarded, a.extraRows, a.load = true, drawOne(t, 30, 4), drawOne(t, "snapshot", "snapshot", "upsert")
	c := &a.couples[0]
	c.missing = drawOne(t, "delete", drawMissing(t))
	c.maxDelete = drawOne[limit](t, "20%", "1", "50%", "0")
	c.maxUpdate, c.maxInsert = drawOne[limit](t, "2", "", "50%"), drawOne[limit](t, "", "2", "50%")
	return a
}

func withUniqueValues(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.unique, a.couples[0].columns[colUnique].expression = drawOne(t, "plain", "deferrable"), "from: u"
	a.couples[0].missing = drawOne(t, "delete", drawMissing(t))
	return a
}

func withRefusals(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.refusal = drawOne(t, "check", "skip")
	return a
}

func withSoftDeletes(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.softDeletes, a.afterTrigger = true, a.trigger
	a.couples[0].missing = drawOne(t, "delete", drawMissing(t))
	return a
}

func forReconfiguring(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.couples[0].defaults.adopt, a.couples[0].missing = drawOne(t, "local", "upstream"), drawOne(t, "delete", "delete", "keep")
	return a
}

func withLookup(t *rapid.T) arrangement {
	parents := modelCouple{
		stream: "one", name: "parents", target: parentTable, where: parentFilter,
		missing: "delete", maxDelete: "100%", insert: true, distinct: true,
	}
	parents.columns[colA].expression = "value: q"
	items := drawCouple(t, "one", "items")
	items.columns[colParent].expression, items.wait = lookupColumn, rapid.Bool().Draw(t, "wait")
	a := drawArrangement(t, parents, items)
	a.foreignKey = drawOne(t, true, false)
	return a
}

func withSelfLookup(t *rapid.T) arrangement {
	a := oneCouple(t)
	a.selfLookup, a.composite, a.foreignKey = true, false, drawOne(t, true, false)
	a.couples[0].columns[colParent].expression, a.couples[0].wait = selfLookupColumn, drawOne(t, true, false)
	return a
}

func sharingRows(t *rapid.T) arrangement {
	first, second := drawCouple(t, "one", "first"), drawCouple(t, drawOne(t, "two", "two", "one"), "second")
	first.missing = drawOne(t, "delete", "delete", "keep", "force")
	second.missing = first.missing
	a := drawArrangement(t, first, second)
	// In one stream, the contract leaves open when a couple that reads other tables claims its rows.
	if a.readsOtherTables() {
		a.couples[1].stream = "two"
	}
	return a
}

func sharingColumns(t *rapid.T) arrangement {
	owner, extra := drawCouple(t, "one", "owner"), drawCouple(t, "two", "extra")
	extra.insert, extra.missing = false, "keep"
	owner.columns[colC], extra.columns[colA] = modelMapping{}, modelMapping{}
	extra.columns[colC].expression = drawExpression(t)
	return drawArrangement(t, rapid.Permutation([]modelCouple{owner, extra}).Draw(t, "order")...)
}

func drawArrangement(t *rapid.T, couples ...modelCouple) arrangement {
	return arrangement{
		source: drawOne(t, "managed", "table", "managed", "view", "managed", "query", "managed query"), load: "snapshot",
		extraRows: drawOne(t, 4, 0, 0, 12), valueType: drawOne(t, valueTypes...),
		composite: rapid.Bool().Draw(t, "composite"), trigger: drawOne(t, false, false, true), couples: couples,
	}
}

func drawMissing(t *rapid.T) string {
	return drawOne(t, setUnsynced, setSynced, "keep", "force", "delete")
}

func drawCouple(t *rapid.T, stream, name string) modelCouple {
	c := modelCouple{
		stream: stream, name: name, target: itemTable, where: drawWhere(t), missing: "delete", maxDelete: "100%", insert: true,
		distinct: drawOne(t, false, false, true), stamped: drawOne(t, false, false, true),
	}
	c.columns[colA].expression = drawExpression(t)
	c.columns[colB].expression = drawOne(t, "from: y", drawExpression(t), "")
	c.columns[colC].expression = drawOne(t, "", drawExpression(t))
	c.columns[colValue].expression = drawOne(t, "from: v", "from: v", "")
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
