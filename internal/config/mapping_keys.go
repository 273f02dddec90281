package config

import "slices"

var (
	fromKey = optional("from", "A column of the couple source.",
		columnName, func(m *Mapping) *string { return &m.From })
	sqlKey = optional("sql", "A SQL expression over the couple source.",
		sql, func(m *Mapping) *string { return &m.SQL })
	valueKey = optional("value", "A constant, or null.",
		constant, func(m *Mapping) **string { return &m.Value })
)

var syncedKeys = object("a column of a couple",
	fromKey, sqlKey, valueKey,
	optional("lookup", "The table in which to find the row that has a key.",
		tableName, func(m *Mapping) *string { return &m.lookup().Table }),
	optional("by", "Columns of the looked-up table, each with where its value comes from.",
		lookupBy, func(m *Mapping) *[]Mapping { return &m.lookup().By }),
	optional("where", "A SQL condition on the looked-up table, such as deleted_at IS NULL. Other rows are not found.",
		sql, func(m *Mapping) *string { return &m.lookup().Where }),
	optional("take", "The column that the lookup gives. Default: the one that the foreign key refers to, else the primary key.",
		columnName, func(m *Mapping) *string { return &m.lookup().Take }),
	optional("unresolved", "Whether a key that matches nothing fails the run (the default), or lets its row wait.",
		flag("error", "wait"), func(m *Mapping) *bool { return &m.lookup().Wait }),
	optional("local_edits", "The couple's local_edits, for this column alone.",
		localEdits, func(m *Mapping) *LocalEdits { return &m.LocalEdits }),
	optional("adopt", "The couple's adopt, for this column alone.",
		adopt, func(m *Mapping) *Adopt { return &m.Adopt }),
	optional("merge", "Merges each key of a jsonb value, or each element of an array, by itself. Default: the cell is one value.",
		oneOf(MergeKeys, MergeSet), func(m *Mapping) *Merge { return &m.Merge }),
	optional("max_update", "The most rows in which one run may change this column: a count or a percentage.",
		pointer(limit), func(m *Mapping) **Limit { return &m.MaxUpdate }),
)

var (
	sourceColumn = at(columnName, func(m *Mapping) *string { return &m.From })

	syncedColumns = mappingsOrNames(forms[Mapping]{
		want:    "a source column, or a map with from, sql, value or lookup",
		scalar:  sourceColumn,
		mapping: syncedKeys.then(onlyWith[Mapping]("lookup", "by", "where", "take", "unresolved")).then(checkSyncedColumn),
	})

	lookupBy = mappingsOrNames(plainMapping("a key of a lookup")).then(atLeastOne)

	writtenColumns = mappings(plainMapping("a column of on_insert or on_write"))

	setValue   = at(constant, func(m *Mapping) **string { return &m.Value })
	setColumns = mappings(forms[Mapping]{
		want:    "a value, or {sql: ...}",
		null:    setValue,
		scalar:  setValue,
		mapping: object("a column of set", sqlKey, valueKey).then(exactlyOne[Mapping]("sql", "value")),
	}).then(atLeastOne)
)

// plainMapping is a mapping that has no lookup and no settings of its own.
func plainMapping(what string) forms[Mapping] {
	return forms[Mapping]{
		want:    "a source column, {sql: ...} or {value: ...}",
		scalar:  sourceColumn,
		mapping: object(what, fromKey, sqlKey, valueKey).then(exactlyOne[Mapping]("from", "sql", "value")),
	}
}

func mappings(value forms[Mapping]) reader[[]Mapping] {
	return entriesOf("a map from columns to their values", value.reader().then(func(_ *decoder, n node, m *Mapping) {
		m.Column, m.Line = n.key, n.line
	}))
}

// mappingsOrNames also takes a list of columns that have the same name on both sides.
func mappingsOrNames(value forms[Mapping]) reader[[]Mapping] {
	sameName := sourceColumn.then(func(_ *decoder, n node, m *Mapping) { m.Column, m.Line = m.From, n.line })
	byName := listOf(sameName).then(distinct(func(m Mapping) string { return m.Column }))
	return forms[[]Mapping]{
		want:    "a map from columns to their values, or a list of column names",
		scalar:  byName,
		list:    byName,
		mapping: mappings(value),
	}.reader()
}

func (m *Mapping) lookup() *Lookup {
	if m.Lookup == nil {
		m.Lookup = &Lookup{}
	}
	return m.Lookup
}

func checkSyncedColumn(d *decoder, n node, m *Mapping) {
	origins := []string{"from", "sql", "value", "lookup"}
	if !slices.ContainsFunc(origins, n.has) {
		m.From = n.key
		return
	}
	exactlyOne[Mapping](origins...)(d, n, m)
	if n.has("lookup") && !n.has("by") {
		d.refuse(n, "a lookup needs by, such as by: {code: dept}")
	}
	if child, ok := n.child("merge"); ok && n.has("lookup") {
		d.refuse(child, "does not go with lookup, whose value is compared whole; take it out")
	}
}

// exactlyOne refuses a map that has several of the keys, or is empty. A map with only unknown keys has been reported already.
func exactlyOne[T any](keys ...string) step[T] {
	return func(d *decoder, n node, _ *T) {
		given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !n.has(key) })
		if len(given) > 1 {
			d.refuse(n, "has %s; keep one", joinWords(given, "and"))
		} else if len(n.children) == 0 {
			d.refuse(n, "needs %s", joinWords(keys, "or"))
		}
	}
}

// onlyWith refuses keys that mean nothing without the main one.
func onlyWith[T any](main string, keys ...string) step[T] {
	return func(d *decoder, n node, _ *T) {
		for _, key := range keys {
			if child, ok := n.child(key); ok && !n.has(main) {
				d.refuse(child, "has no meaning without %s", main)
			}
		}
	}
}
