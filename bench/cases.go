package main

import (
	"context"
	"fmt"
	"slices"
)

// benchCase sets Couplet against a baseline. The files that its steps name are under shapes.
type benchCase struct {
	name, about       string
	couplet, baseline side
	// rows is a query that must give the same rows after either side.
	rows string
	// baselineRows, if set, takes its place after the baseline.
	baselineRows string
	// minRounds is for a case too short for a few rounds to tell.
	minRounds int
	// readOnly is set where Couplet must instead leave those rows as they were.
	readOnly bool
	// study, if set, takes the place of the two sides, and returns what it measured.
	study func(context.Context, *lab) (string, error)
	// onRequest is set for a case that runs only when it is named.
	onRequest bool
}

// side is one contender: the steps that bring an empty database to the start, and the one that is timed.
type side struct {
	prepare []step
	timed   step
}

const (
	staffRows = `SELECT emp_no, first_name, last_name, email, dept, title, salary, hired, active, grade, updated, address
		FROM person`
	fanoutRows = `SELECT code, first_name, last_name, email, address, contract
		FROM department FULL JOIN person ON department_id = department.id FULL JOIN contract USING (emp_no)`
	// rowVersions changes with any write to the target or the stream table.
	rowVersions = `SELECT tableoid, ctid, xmin FROM person UNION ALL SELECT tableoid, ctid, xmin FROM couplet_data.staff`
	tenants     = 200
)

func allCases(rows, files int) []benchCase {
	ordinary := ordinaryDay("", "", rows)
	return slices.Concat(coreCases(rows), breadthCases(rows), flowCases(rows, files), []benchCase{
		ordinaryDay("remote", "a round trip of 20 ms and 100 Mbit/s", rows).over(office),
		{name: "load", study: ordinary.serverLoad},
		{name: "commands", study: ordinary.everyCommand},
		{name: "console", study: ordinary.consolePages},
		{name: "scale", study: scaleStudy{rows}.compare, onRequest: true},
		{name: "age", study: ageStudy{rows, 200, journalRun}.follow, onRequest: true},
		{name: "journal", study: ageStudy{rows, journalRun, journalRun}.follow, onRequest: true},
	})
}

func coreCases(rows int) []benchCase {
	first, onePercent := staff{rows: rows}, staff{rows: rows, percent: 1}
	return []benchCase{
		deliveries("first", "first load", "staff", staffRows, first),
		deliveries("0%", "nothing changed, rows shuffled", "staff", staffRows, first, staff{rows: rows, shuffled: true}),
		deliveries("1%", "1% changed", "staff", staffRows, first, onePercent),
		deliveries("10%", "10% changed", "staff", staffRows, first, staff{rows: rows, percent: 10}),
		deliveries("100%", "100% changed", "staff", staffRows, first, staff{rows: rows, percent: 100}),
		deliveries("fanout", "three tables and a lookup, 1% changed", "fanout", fanoutRows, first, onePercent),
		fromView(first, onePercent),
		report("plan", "1% changed, against a baseline run", first, onePercent, couplet("staff", onePercent, "plan")),
		report("overrides", "1% edited, against a baseline run", first, onePercent, couplet("staff", nil, "overrides"),
			psql("staff/edit.sql", nil)),
		oneTenant(max(rows/tenants, 1)),
		inFormat("gzip", "gzip CSV", rows, func(s staff) feed { return gzipped{s} }),
		inFormat("jsonl", "JSON Lines", rows, func(s staff) feed { return jsonLines{s} }),
		inFormat("parquet", "Parquet", rows, func(s staff) feed { return parquetFile{s} }),
		inFormat("xlsx", "xlsx, a fifth of the rows", max(rows/5, 1), func(s staff) feed { return workbook{s} }),
		refused(first, onePercent),
		fromDatabase("pg-first", "PostgreSQL, first load", upstream{"postgres", "erp_first"}, first),
		fromDatabase("pg-1%", "PostgreSQL, 1% changed", upstream{"postgres", "erp"}, first, onePercent),
		byCursor(first),
		fromDatabase("mariadb", "MariaDB, 1% changed", upstream{"mysql", "erp"}, first, onePercent),
		fromDatabase("sqlite", "SQLite, 1% changed", upstream{"sqlite", "erp"}, first, onePercent),
	}
}

// deliveries gives both sides the same feeds in turn, and times the last.
func deliveries(name, about, shape, rows string, feeds ...feed) benchCase {
	schema := psql(shape+"/schema.sql", nil)
	ours, theirs := []step{schema}, []step{schema}
	for _, f := range feeds {
		ours = append(ours, couplet(shape, f, "run"))
		theirs = append(theirs, psql(shape+"/baseline.sql", f))
	}
	return benchCase{name: name, about: about, rows: rows, couplet: timeLast(ours...), baseline: timeLast(theirs...)}
}

func fromView(first, next feed) benchCase {
	with := func(sync step) side {
		return timeLast(psql("view/schema.sql", nil), psql("view/fill.sql", first), sync, psql("view/fill.sql", next), sync)
	}
	return benchCase{
		name: "view", about: "from a view, 1% changed, against MERGE", rows: staffRows,
		couplet: with(couplet("view", nil, "run")), baseline: with(psql("view/baseline.sql", nil)),
	}
}

// report times a command that changes nothing, after some edits, against the baseline's run of next.
func report(name, about string, first, next feed, command step, edits ...step) benchCase {
	c := deliveries(name, about, "staff", staffRows, first, next)
	c.couplet = side{prepare: slices.Concat(c.couplet.prepare, edits), timed: command}
	c.rows, c.readOnly = rowVersions, true
	return c
}

// inFormat gives Couplet both deliveries in another format, and the baseline the same rows as plain CSV.
func inFormat(name, about string, rows int, convert func(staff) feed) benchCase {
	first, next := staff{rows: rows}, staff{rows: rows, percent: 1}
	c := deliveries(name, about+", 1% changed, against plain CSV", "staff", staffRows, convert(first), convert(next))
	c.baseline = deliveries("", "", "staff", staffRows, first, next).baseline
	return c
}

// refused times a delivery that ends in a bad row; its baseline is Couplet on the delivery without it.
func refused(first, next staff) benchCase {
	c := deliveries("refused", "a bad value in the last row, against the good file", "staff", rowVersions, first, next)
	c.baseline, c.readOnly = c.couplet, true
	c.couplet.timed.feed, c.couplet.timed.refusal = spoilt{next}, badDate
	return c
}

// oneTenant times a tenant's delivery among many tenants; its baseline is Couplet with that tenant alone.
func oneTenant(rows int) benchCase {
	const timed = tenants / 2
	deliver := func(tenant, percent int) step {
		return couplet("tenants", staff{rows: rows, percent: percent}, "run", "--var", fmt.Sprint("TENANT=", tenant))
	}
	among := func(lowest, highest int) side {
		steps := []step{psql("tenants/schema.sql", nil)}
		for tenant := lowest; tenant <= highest; tenant++ {
			steps = append(steps, deliver(tenant, 0))
		}
		return side{prepare: steps, timed: deliver(timed, 1)}
	}
	return benchCase{
		name: "tenant", about: fmt.Sprintf("one of %d tenants, 1%% changed, against it alone", tenants),
		rows:    fmt.Sprint(staffRows, " WHERE tenant_id = ", timed),
		couplet: among(1, tenants), baseline: among(timed, timed),
	}
}

// fromDatabase puts each delivery in turn into a source's table. Whatever that source is, the baseline
// takes the last from PostgreSQL.
func fromDatabase(name, about string, u upstream, feeds ...staff) benchCase {
	schema, last := psql("staff/schema.sql", nil), feeds[len(feeds)-1]
	ours, theirs := []step{schema}, []step{schema}
	for _, f := range feeds {
		ours = append(ours, u.fill(f), u.feeding(couplet(u.kind, nil, "run")))
	}
	for _, f := range feeds[:len(feeds)-1] {
		theirs = append(theirs, psql("staff/baseline.sql", f))
	}
	origin := upstream{"postgres", fmt.Sprint("baseline_", last.percent)}
	theirs = append(theirs, origin.fill(last), origin.feeding(psql("staff/baseline.sql", nil)))
	return benchCase{
		name: name, about: "from " + about + ", against piped COPY", rows: staffRows,
		couplet: timeLast(ours...), baseline: timeLast(theirs...),
	}
}

// byCursor has both sides read one table, which Couplet's side changes: that is prepared first.
func byCursor(first staff) benchCase {
	u, schema := upstream{"postgres", "erp_cursor"}, psql("staff/schema.sql", nil)
	run := u.feeding(couplet("cursor", nil, "run"))
	return benchCase{
		name: "pg-cursor", about: "from PostgreSQL by cursor, 1% changed, against piped COPY", rows: staffRows,
		couplet:  timeLast(schema, u.fill(first), run, psql("cursor/change.sql", nil, "-v", "upstream="+u.name), run),
		baseline: timeLast(schema, psql("staff/baseline.sql", first), u.feeding(psql("staff/baseline.sql", nil))),
	}
}

func timeLast(steps ...step) side {
	last := len(steps) - 1
	return side{prepare: steps[:last], timed: steps[last]}
}
