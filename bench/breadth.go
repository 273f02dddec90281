package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

var layouts = []layout{
	{name: "narrow", about: "3 columns", Handle: textHandle, steady: mixed(1)},
	{name: "wide", about: "150 columns, a tenth of the rows", shrink: 10, Handle: textHandle, steady: mixed(148)},
	{name: "integer", about: "an integer handle", steady: mixed(10), Handle: []column{
		{"number", "integer", func(n int, _ *rand.Rand) string { return strconv.Itoa(n) }},
	}},
	{name: "uuid", about: "a uuid handle", steady: mixed(10), Handle: []column{{"guid", "uuid", uuid}}},
	{name: "composite", about: "a handle of integer, text and date", steady: mixed(8), Handle: []column{
		{"store", "integer", func(n int, _ *rand.Rand) string { return strconv.Itoa(n % 100) }},
		{"sku", "text", func(n int, _ *rand.Rand) string { return fmt.Sprintf("S%06d", n/3000) }},
		{"day", "date", func(n int, _ *rand.Rand) string { return day(n / 100 % 30).Format(time.DateOnly) }},
	}},
	{name: "quoted", about: "500 bytes of quoted text with line breaks", Handle: textHandle, steady: append(mixed(2), column{"body", "text", prose})},
	{name: "ten", about: "ten couples on one stream", Handle: textHandle, steady: mixed(10), split: true},
}

var textHandle = []column{{"code", "text", func(n int, _ *rand.Rand) string { return fmt.Sprintf("K%08d", n) }}}

// mixed is so many columns, which take the common types in turn.
func mixed(count int) []column {
	kinds := []column{
		{"label", "text", func(_ int, r *rand.Rand) string { return word(r) + " " + word(r) }},
		{"quantity", "integer", func(_ int, r *rand.Rand) string { return strconv.Itoa(r.IntN(100_000)) }},
		{"since", "date", func(_ int, r *rand.Rand) string { return day(r.IntN(9000)).Format(time.DateOnly) }},
		{"remark", "text", func(_ int, r *rand.Rand) string { return strings.Repeat(word(r), r.IntN(3)) }},
		{"flag", "boolean", func(_ int, r *rand.Rand) string { return strconv.FormatBool(r.IntN(2) == 0) }},
		{"price", "numeric(12, 2)", func(_ int, r *rand.Rand) string { return fmt.Sprintf("%d.%02d", r.IntN(1000), r.IntN(100)) }},
		{"seen", "timestamptz", func(_ int, r *rand.Rand) string { return day(r.IntN(9000)).Format(zonedTime) }},
	}
	columns := make([]column, count)
	for i := range columns {
		columns[i] = kinds[i%len(kinds)]
		columns[i].Name += strconv.Itoa(i)
	}
	return columns
}

func word(r *rand.Rand) string { return lastNames[r.IntN(len(lastNames))] }

func day(n int) time.Time { return time.Date(2000, 1, 1+n, 0, 0, 0, 0, time.UTC) }

// uuid is random but for its end, which keeps it unique.
func uuid(n int, r *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), n)
}

func prose(_ int, r *rand.Rand) string {
	gaps := []string{" ", " ", " ", " ", " ", " ", " ", ", ", ".\n", ` ""so"" `}
	text := []byte{'"'}
	for size := 250 + r.IntN(500); len(text) < size; {
		text = append(append(text, word(r)...), gaps[r.IntN(len(gaps))]...)
	}
	return string(text) + `end"`
}

// breadthCases vary one thing each about the 1% case.
func breadthCases(rows int) []benchCase {
	var cases []benchCase
	for _, y := range layouts {
		cases = append(cases, y.onePercent(rows))
	}
	usermade := ordinaryDay("usermade", "a stream table that the user made", rows)
	usermade.couplet = deliveries("", "", "usermade", staffRows, staff{rows: rows}, staff{rows: rows, percent: 1}).couplet
	stdin := ordinaryDay("stdin", "both sides read a pipe", rows)
	stdin.couplet.timed.piped, stdin.baseline.timed.piped = true, true
	small := ordinaryDay("small", "1,000 rows, at least 15 rounds", 1000)
	small.minRounds = 15
	return append(cases, overridden(rows), stdin, usermade, small)
}

func ordinaryDay(name, about string, rows int) benchCase {
	return deliveries(name, about+", 1% changed", "staff", staffRows, staff{rows: rows}, staff{rows: rows, percent: 1})
}

// overridden leaves the baseline's rows unedited: it would spend its time undoing the edits.
func overridden(rows int) benchCase {
	const edited = "emp_no LIKE '%0'"
	c := ordinaryDay("overridden", "10% of rows edited, against a baseline with none", rows)
	c.couplet.prepare = slices.Concat(c.couplet.prepare, []step{statement("UPDATE person SET title = 'Director' WHERE " + edited)})
	// Edited rows that have left upstream are held. All the others must have kept their edit.
	c.rows = staffRows + " WHERE title <> 'Director' UNION ALL " + staffRows + " WHERE title = 'Director' AND emp_no IN (SELECT emp_no FROM couplet_data.staff)"
	c.baselineRows = strings.Replace(staffRows, "title",
		fmt.Sprintf("CASE WHEN %s AND emp_no < '%s' THEN 'Director' ELSE title END", edited, newPerson(rows, 0).empNo), 1)
	return c
}
