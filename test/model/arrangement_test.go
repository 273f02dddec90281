package model_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// arrangement is a schema and a configuration.
type arrangement struct {
	// source is "managed", "table" (the user made the stream table), "view" or "query" (over such a table), or "managed query".
	source string
	// load is "snapshot", "append", "upsert", "scope" or "constant scope".
	load string
	// extraRows adds handles to the few that every history has.
	extraRows int
	valueType valueType
	// unique is "plain" or "deferrable" where the column u is synced.
	unique     string
	maxRejects int
	// refusal is "check" or "skip" where a constraint or a trigger refuses some of Couplet's updates of a row that has a note.
	refusal string
	// afterTrigger makes the trigger that folds column a update the row again. With softDeletes, people only mark rows as deleted.
	afterTrigger, softDeletes bool
	// guarded is set where the couples' limits apply, and nothing may be empty.
	guarded, retain                            bool
	composite, trigger, foreignKey, selfLookup bool
	couples                                    []modelCouple
}

type modelCouple struct {
	stream, name, target, where, missing string
	insert, distinct, wait, stamped      bool
	maxDelete, maxUpdate, maxInsert      limit
	defaults                             cellPolicy
	columns                              [colCount]modelMapping
}

type cellPolicy struct{ localEdits, adopt string }

type modelMapping struct {
	// expression is a key of feedExpressions, or empty where the column is not mapped.
	expression string
	cellPolicy
}

const (
	setUnsynced      = `{set: {active: "no"}}`
	setSynced        = `{set: {a: r}}`
	subqueryColumn   = `sql: "(SELECT word FROM label WHERE code = x)"`
	lookupColumn     = `lookup: parent, by: {k: p}, take: id`
	selfLookupColumn = `lookup: item, by: {k: p}, take: id`
	// parentFilter lets a feed name a parent that it does not deliver.
	parentFilter = "p > 0 OR p = 0 AND tag IS NOT NULL"
)

// labelVersions are the contents that the table label can have.
var labelVersions = []map[string]string{{"p": "q", "q": "Q"}, {"p": "p", "Q": "q"}}

var feedExpressions = map[string]func(feedRecord, *mergeModel) string{
	"from: x":               feedField(fieldX),
	"from: y":               feedField(fieldY),
	"from: u":               feedField(fieldUnique),
	"from: v":               func(r feedRecord, m *mergeModel) string { return m.valueType.stored(r.fields[fieldValue]) },
	"value: q":              func(feedRecord, *mergeModel) string { return "q" },
	`sql: "lower(x)"`:       func(r feedRecord, _ *mergeModel) string { return strings.ToLower(r.fields[fieldX]) },
	`sql: "coalesce(y, x)"`: func(r feedRecord, _ *mergeModel) string { return cmp.Or(r.fields[fieldY], r.fields[fieldX]) },
	subqueryColumn:          func(r feedRecord, m *mergeModel) string { return labelVersions[m.labels][r.fields[fieldX]] },
	lookupColumn:            feedField(fieldParent),
	selfLookupColumn:        feedField(fieldParent),
}

func feedField(field int) func(feedRecord, *mergeModel) string {
	return func(r feedRecord, _ *mergeModel) string { return r.fields[field] }
}

var feedFilters = map[string]func(feedRecord) bool{
	"":                         func(feedRecord) bool { return true },
	"tag <> 'p'":               func(r feedRecord) bool { return r.fields[fieldTag] != "p" && r.fields[fieldTag] != "" },
	"tag IS DISTINCT FROM 'q'": func(r feedRecord) bool { return r.fields[fieldTag] != "q" },
	parentFilter: func(r feedRecord) bool {
		return r.fields[fieldParent] > "0" || r.fields[fieldParent] == "0" && r.fields[fieldTag] != ""
	},
}

func (c modelCouple) maps(col int) bool { return c.columns[col].expression != "" }

func (c modelCouple) policy(col int) cellPolicy {
	own := c.columns[col]
	return cellPolicy{cmp.Or(own.localEdits, c.defaults.localEdits), cmp.Or(own.adopt, c.defaults.adopt)}
}

func (a arrangement) streams() (names []string) {
	for _, c := range a.couples {
		names = append(names, c.stream)
	}
	return slices.Compact(names)
}

func (a arrangement) couplesOf(stream string) []modelCouple {
	return slices.DeleteFunc(slices.Clone(a.couples), func(c modelCouple) bool { return c.stream != stream })
}

func (a arrangement) coupleNamed(name string) modelCouple {
	return a.couples[slices.IndexFunc(a.couples, func(c modelCouple) bool { return c.name == name })]
}

func (a arrangement) managed() bool { return strings.HasPrefix(a.source, "managed") }

func (a arrangement) hasFrom() bool { return a.source != "managed" && a.source != "table" }

func (a arrangement) incremental() bool { return a.load == "append" || a.load == "upsert" }

// keyed reports whether a stream table can have only one row for each handle.
func (a arrangement) keyed() bool { return a.load == "upsert" || a.maxRejects > 0 && !a.managed() }

func (a arrangement) hasLookup() bool { return a.selfLookup || a.couples[0].target == parentTable }

// parents is the table in which lookups search.
func (a arrangement) parents() string {
	if a.selfLookup {
		return itemTable
	}
	return parentTable
}

func (a arrangement) parentKey(code string) rowKey { return keyOf(a.parents(), []string{code}) }

func (a arrangement) readsOtherTables() bool {
	return a.hasFrom() || slices.ContainsFunc(a.couples, func(c modelCouple) bool {
		return slices.ContainsFunc(c.columns[:], func(m modelMapping) bool { return m.expression == subqueryColumn })
	})
}

// handles lists every handle that a history can use in a table.
func (a arrangement) handles(table string) (all []rowKey) {
	count, parts := 4+a.extraRows, 1
	if table == parentTable {
		count = 3
	} else if a.composite {
		count, parts = count+1, 2
	}
	for n := range count {
		all = append(all, rowKey{table, n % parts, n / parts})
	}
	return all
}

func (a arrangement) handleOf(at rowKey) []string {
	if a.composite && at.table == itemTable {
		return []string{strconv.Itoa(at.part), strconv.Itoa(at.k)}
	}
	return []string{strconv.Itoa(at.k)}
}
