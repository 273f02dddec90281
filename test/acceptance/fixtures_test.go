package acceptance_test

import "testing"

// Most tests sync name and city into person, whose note is local data.
const (
	personTable = `CREATE TABLE person (
		id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, emp int NOT NULL UNIQUE, name text, city text, note text);`
	everyone = `SELECT emp, name, city FROM person`
	emps     = `SELECT emp FROM person`

	hrHeader = "emp,name,city"
	ann      = "1,Ann,Oslo"
	bob      = "2,Bob,Rome"
	cy       = "3,Cy,Lima"
)

// people spells the usual couple, with more settings.
func people(more string) string {
	return joined("name: people, target: person, handle: [emp]", more)
}

// hr spells the usual stream, with more settings for its couple.
func hr(more string) string { return fed("hr", "", people(more)) }

// staffed is a site that has synced Ann, Bob and Cy.
func staffed(t *testing.T, more string) *site {
	t.Helper()
	s := setup(t, personTable, hr(more))
	s.sync("hr", hrHeader, ann, bob, cy)
	return s
}

// crowd is a delivery of the people with the numbers from first to last.
func crowd(first, last int) []string { return numbered(hrHeader, "#,Name #,Oslo", first, last) }

// eachRoute runs a test, from an empty person table, for each way in which a couple can learn what has changed.
func eachRoute(t *testing.T, more string, test func(*site)) {
	t.Helper()
	t.Parallel()
	t.Run("stream table", func(t *testing.T) { test(setup(t, personTable, hr(more))) })
	t.Run("query", func(t *testing.T) {
		test(setup(t, personTable, hr(joined(`from: {query: "SELECT emp::int, name, city FROM couplet_data.hr"}`, more))))
	})
}

// eachStaffedRoute is eachRoute once Ann, Bob and Cy are synced.
func eachStaffedRoute(t *testing.T, more string, test func(*site)) {
	t.Helper()
	eachRoute(t, more, func(s *site) {
		s.sync("hr", hrHeader, ann, bob, cy)
		test(s)
	})
}

// The tests of relations fan one feed out to departments and the people in them.
const (
	orgTables = `
		CREATE TABLE department (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text NOT NULL UNIQUE);
		CREATE TABLE person (emp int PRIMARY KEY, name text, department_id int REFERENCES department);`
	placements  = `SELECT emp, code FROM person LEFT JOIN department d ON d.id = department_id`
	orgHeader   = "emp,name,dept"
	departments = `name: departments, target: department, handle: [code], distinct: true, where: dept IS NOT NULL, columns: {code: dept}`
)

// members spells the couple that places people in departments, with more settings for its lookup.
func members(more string) string {
	return people("columns: {emp: emp, name: name, department_id: {" + joined("lookup: department, by: {code: dept}, take: id", more) + "}}")
}

// organised is a site that has synced Ann and Bob in department A, and Cy in B.
func organised(t *testing.T) *site {
	t.Helper()
	s := setup(t, orgTables, fed("hr", "", departments, members("")))
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A", "3,Cy,B")
	return s
}
