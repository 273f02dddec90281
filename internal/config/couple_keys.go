package config

import "slices"

var coupleKeys = object("a couple",
	required("name", "The couple's name, unique in its stream.",
		streamOrCoupleName, func(c *Couple) *string { return &c.Name }),
	optional("from", "What the couple reads: a table, view, query or function. Default: the stream table.",
		from, func(c *Couple) *From { return &c.From }),
	optional("where", "A SQL condition on the couple source.",
		sql, func(c *Couple) *string { return &c.Where }),
	required("target", "The table to keep in step.",
		tableName, func(c *Couple) *string { return &c.Target }),
	optional("target_where", "A SQL condition on the target. A row that does not meet it counts as deleted locally.",
		sql, func(c *Couple) *string { return &c.TargetWhere }),
	required("handle", "The target columns that tie an upstream row to a local one.",
		columnNames.then(atLeastOne), func(c *Couple) *[]string { return &c.Handle }),
	optional("distinct", "Treat identical source rows as one row.",
		boolean, func(c *Couple) *bool { return &c.Distinct }),
	optional("columns", "The target columns to sync, each with where its value comes from. Default: those that match by name at the first run.",
		syncedColumns, func(c *Couple) *[]Mapping { return &c.Columns }),
	optional("on_insert", "Columns written with a new row, and never compared.",
		writtenColumns, func(c *Couple) *[]Mapping { return &c.OnInsert }),
	optional("on_write", "Columns written whenever Couplet writes the row, and never compared.",
		writtenColumns, func(c *Couple) *[]Mapping { return &c.OnWrite }),
	optional("local_edits", "How long a local edit lasts: always (keep, the default), until upstream's next change, or until the next run.",
		localEdits, func(c *Couple) *LocalEdits { return &c.LocalEdits }),
	optional("adopt", "Whose values win when a new upstream row matches a row that is already in the target. Default: local.",
		adopt, func(c *Couple) *Adopt { return &c.Adopt }),
	optional("disposable", "Unsynced columns whose values do not count as local data, and so never hold a row.",
		columnNames, func(c *Couple) *[]string { return &c.Disposable }),
	optional("referenced_by", "Columns that refer to the target with no foreign key, each as TABLE.COLUMN. They hold rows as a foreign key does.",
		columnNames, func(c *Couple) *[]string { return &c.ReferencedBy }),
	optional("insert", "If false, the couple only updates existing rows, and never inserts or deletes.",
		boolean, func(c *Couple) *bool { return &c.Insert }),
	optional("missing", "What happens to a row that leaves upstream. Default: delete.",
		missing, func(c *Couple) *Couple { return c }),
	optional("max_delete", "The most rows that one run may delete: a count or a percentage. Default: 20%.",
		limit, func(c *Couple) *Limit { return &c.MaxDelete }),
	optional("max_update", "The most rows that one run may update: a count or a percentage, or a map that gives one for some columns.",
		maxUpdate, func(c *Couple) *Couple { return c }),
	optional("max_insert", "The most rows that one run may insert: a count or a percentage.",
		pointer(limit), func(c *Couple) **Limit { return &c.MaxInsert }),
	optional("max_blank", "The most rows in which one run may empty one column: a count, or a percentage of those with a value there. Default: 50%.",
		pointer(limit), func(c *Couple) **Limit { return &c.MaxBlank }),
	optional("max_overrides", "The most rows in which one run may newly find one column edited: a count or a percentage. Default: 50%.",
		pointer(limit), func(c *Couple) **Limit { return &c.MaxOverrides }),
	optional("allow_empty", "Accept a couple source with no rows.",
		boolean, func(c *Couple) *bool { return &c.AllowEmpty }),
)

var fromKeys = object("a couple source",
	optional("query", "A SELECT statement.",
		sql, func(f *From) *string { return &f.Query }),
	optional("function", "A function that returns rows.",
		nonEmpty("a function name"), func(f *From) *string { return &f.Function }),
	optional("args", "The function's arguments. They are values, not SQL.",
		listOf(constant), func(f *From) *[]*string { return &f.Args }),
)

var (
	localEdits = oneOf(Keep, UntilChanged, Overwrite)
	adopt      = oneOf(AdoptLocal, AdoptUpstream)

	from = forms[From]{
		want:    "a table or view, {query: ...} or {function: ..., args: [...]}",
		scalar:  at(tableName, func(f *From) *string { return &f.Relation }),
		mapping: fromKeys.then(exactlyOne[From]("query", "function")).then(onlyWith[From]("function", "args")),
	}.reader()

	missing = forms[Couple]{
		want:   "delete, keep, force or {set: {COLUMN: VALUE}}",
		scalar: at(oneOf(MissingDelete, MissingKeep, MissingForce), func(c *Couple) *Missing { return &c.Missing }),
		mapping: object("missing",
			required("set", "Values for a row that leaves upstream, which are undone if it comes back.",
				setColumns, func(c *Couple) *[]Mapping { c.Missing = MissingSet; return &c.Set }),
		),
	}.reader()

	columnLimit = at(limit, func(l *ColumnLimit) *Limit { return &l.Limit }).then(func(_ *decoder, n node, l *ColumnLimit) { l.Column, l.Line = n.key, n.line })
	maxUpdate   = forms[Couple]{
		want:    "a number of rows or a percentage, such as 500 or 20%, or a map from columns to those",
		scalar:  at(pointer(limit), func(c *Couple) **Limit { return &c.MaxUpdate }),
		mapping: at(entriesOf("a map from columns to their limits", columnLimit), func(c *Couple) *[]ColumnLimit { return &c.ColumnLimits }),
	}.reader()

	couples = forms[[]*Couple]{
		want: "a list, where each couple starts with a dash: - name: ...",
		null: ignored[[]*Couple](nullSchema),
		list: listOf(pointer(reader[Couple]{readCouple, coupleKeys.schema})).then(refuseDuplicateNames),
	}.reader()
)

func readCouple(d *decoder, n node, c *Couple) {
	half := Limit{Amount: 50, Percent: true}
	*c = Couple{LocalEdits: Keep, Insert: true, MaxDelete: Limit{Amount: 20, Percent: true}, MaxBlank: new(half), MaxOverrides: new(half), Line: n.line}
	own := *d
	own.constants = &c.Variables
	coupleKeys.read(&own, n, c)
	if !c.Insert {
		refuseInsertsAndDeletes(d, n, c)
	}
	if c.Missing == "" {
		c.Missing = MissingDelete
		if !c.Insert {
			c.Missing = MissingKeep
		}
	}
	if n.has("columns") {
		mapHandle(c, n.lineOf("handle"))
	}
	collectColumnLimits(d, c)
	refuseConflictingRoles(d, n, c)
}

// collectColumnLimits adds those under columns to those under max_update.
func collectColumnLimits(d *decoder, c *Couple) {
	for _, m := range c.Columns {
		switch {
		case m.MaxUpdate == nil:
		case slices.ContainsFunc(c.ColumnLimits, func(l ColumnLimit) bool { return l.Column == m.Column }):
			d.problems.Addf(m.Line, "column %q has a max_update of its own, and one under the couple's; keep one", m.Column)
		default:
			c.ColumnLimits = append(c.ColumnLimits, ColumnLimit{Column: m.Column, Limit: *m.MaxUpdate, Line: m.Line})
		}
	}
}

func refuseInsertsAndDeletes(d *decoder, n node, c *Couple) {
	if c.Missing == MissingDelete || c.Missing == MissingForce {
		d.problems.Addf(n.lineOf("missing"), "missing: a couple with insert: false never deletes; use keep or set")
	}
	if n.has("on_insert") {
		d.problems.Addf(n.lineOf("on_insert"), "on_insert: a couple with insert: false never inserts; use on_write")
	}
}

// mapHandle takes each handle column that is not listed from the source column of its name.
func mapHandle(c *Couple, line int) {
	listed := map[string]bool{}
	for _, m := range c.Columns {
		listed[m.Column] = true
	}
	var implied []Mapping
	for _, name := range c.Handle {
		if !listed[name] {
			implied = append(implied, Mapping{Column: name, From: name, Line: line})
		}
	}
	c.Columns = slices.Concat(implied, c.Columns)
}

// refuseConflictingRoles refuses a target column that two keys claim in ways that contradict each other.
func refuseConflictingRoles(d *decoder, n node, c *Couple) {
	roles := map[string]string{}
	claim := func(role, column string, line int, compatible ...string) {
		switch other, taken := roles[column]; {
		case !taken:
			roles[column] = role
		case column != "" && other != role && !slices.Contains(compatible, other):
			d.problems.Addf(line, "column %q is under both %s and %s; keep it under one", column, other, role)
		}
	}
	claimAll := func(role string, mappings []Mapping, compatible ...string) {
		for _, m := range mappings {
			claim(role, m.Column, m.Line, compatible...)
		}
	}
	for _, column := range c.Handle {
		roles[column] = "handle"
	}
	claimAll("columns", c.Columns, "handle")
	claimAll("on_insert", c.OnInsert)
	claimAll("on_write", c.OnWrite)
	claimAll("set", c.Set, "columns", "on_insert")
	for _, column := range c.Disposable {
		claim("disposable", column, n.lineOf("disposable"), "on_insert", "on_write", "set")
	}
}

func refuseDuplicateNames(d *decoder, _ node, all *[]*Couple) {
	lines := map[string]int{}
	for _, c := range *all {
		if first, taken := lines[c.Name]; taken && c.Name != "" {
			d.problems.Addf(c.Line, "the couple on line %d is also named %q; give each its own name", first, c.Name)
		}
		lines[c.Name] = c.Line
	}
}
