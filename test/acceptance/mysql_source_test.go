package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/mysqltest"
)

func fromMySQL(up *mysqltest.DB, source, settings string, couples ...string) string {
	return stream("erp", joined(fmt.Sprintf("source: {mysql: %q, table: t%s}", up.URL, source), settings), couples...)
}

// allowZeroDates lifts MySQL's default refusal of them.
const allowZeroDates = "SET sql_mode = ''; "

func TestMySQLValuesArriveExactly(t *testing.T) {
	up, jsonType := mysqltest.New(t, "DO 0"), "json"
	if up.Server.MariaDB {
		jsonType = "text"
	}
	cases := []struct{ declared, value, want string }{
		{"bigint unsigned", "18446744073709551615", "numeric 18446744073709551615"},
		{"bigint", "-9223372036854775808", "bigint -9223372036854775808"},
		{"int(10) unsigned zerofill", "4294967295", "bigint 4294967295"},
		{"tinyint(1)", "5", "smallint 5"},
		{"datetime", "'2024-03-10 02:30:00'", "timestamp without time zone 2024-03-10 02:30:00"},
		{"datetime(6)", "'0007-03-02 00:00:00.000001'", "timestamp without time zone 0007-03-02 00:00:00.000001"},
		// The server is at +05:45.
		{"timestamp(3) NULL", "'2024-03-10 08:15:00.125'", "timestamp with time zone 2024-03-10 02:30:00.125+00"},
		{"date", "'9999-12-31'", "date 9999-12-31"},
		{"float", "1.2345678", "real 1.2345678"},
		{"double", "0.1e0 + 0.2e0", "double precision 0.30000000000000004"},
		{"decimal(40, 10)", "123456789012345678901234567890.0123456789", "numeric 123456789012345678901234567890.0123456789"},
		{"bit(1)", "1", "numeric 1"},
		{"bit(64)", "18446744073709551615", "numeric 18446744073709551615"},
		{"time(6)", "'-838:59:58.5'", "text -838:59:58.500000"},
		{"year", "2155", "smallint 2155"},
		{"varbinary(9)", "X'00ff5c'", `bytea \x00ff5c`},
		{"blob", "''", `bytea \x`},
		{"json", `'{"n": 9007199254740993}'`, jsonType + ` {"n": 9007199254740993}`},
		{"enum('a', 'b')", "'b'", "text b"},
		{"set('a', 'b')", "'b,a'", "text a,b"},
		{"varchar(9) CHARSET latin1", "'é€'", "text é€"},
		{"text CHARSET sjis", "'表'", "text 表"},
		{"text CHARSET utf16 COLLATE utf16_bin", "'😀'", "text 😀"},
		{"text", "''", "text "},
	}
	create, insert := "CREATE TABLE t (id int", "INSERT INTO t VALUES (1"
	for i, c := range cases {
		create, insert = fmt.Sprintf("%s, c%d %s", create, i, c.declared), insert+", "+c.value
	}
	up.Exec(create + "); " + insert + "); INSERT INTO t (id) VALUES (2)")
	s := setup(t, "SELECT", fromMySQL(up, "", ""))
	s.Exec("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = %L', current_database(), 'America/New_York'); END $$; SET timezone = UTC")
	s.run("erp")
	for i, c := range cases {
		s.expect(fmt.Sprintf("SELECT pg_typeof(c%[1]d) || ' ' || c%[1]d::text FROM couplet_data.erp WHERE c%[1]d IS NOT NULL", i), c.want)
	}
}

func TestMySQLFlagsAndTimesSuitTheirUsualTargets(t *testing.T) {
	up := mysqltest.New(t, `CREATE TABLE t (id int, flag boolean, mask bit(1), opens time, doc json, lasts time);
		INSERT INTO t VALUES (1, true, 0, '09:30', '[1]', '-838:59:59')`)
	s := setup(t, "CREATE TABLE shop (id int PRIMARY KEY, flag boolean, mask boolean, opens time, doc jsonb, lasts interval)",
		fromMySQL(up, "", "", "name: shops, target: shop, handle: [id]"))
	s.run("erp")
	s.expect("SELECT id FROM shop WHERE flag AND NOT mask AND opens = '09:30' AND doc = '[1]' AND lasts = '-838:59:59'", "1")
	up.Exec("UPDATE t SET opens = '30:00'")
	s.fails("erp", "30:00")
}

func TestMySQLZeroDatesAreRefusedUnlessListed(t *testing.T) {
	up := mysqltest.New(t, allowZeroDates+"CREATE TABLE t (born date, seen datetime(3), stamp timestamp NULL); INSERT INTO t VALUES (0, 0, 0)")
	s := setup(t, "SELECT", fromMySQL(up, "", ""))
	s.fails("erp", "born", "0000-00-00")
	s.configure(fromMySQL(up, `, nulls: ["0000-00-00"]`, ""))
	s.run("erp")
	s.expect("SELECT num_nulls(born, seen, stamp) FROM couplet_data.erp", "3")
}

func TestMySQLCursor(t *testing.T) {
	for _, declared := range []string{"timestamp NULL", "datetime(6)"} {
		t.Run(declared, func(t *testing.T) {
			up := mysqltest.New(t, "CREATE TABLE t (id int PRIMARY KEY, name text, changed "+declared+`);
				INSERT INTO t VALUES (1, 'a', '2020-01-01'), (2, 'a', '2021-01-01'), (3, 'a', NULL), (4, 'a', '2037-01-01')`)
			s := setup(t, "CREATE TABLE item (id int PRIMARY KEY, name text)",
				fromMySQL(up, ", cursor: changed", "load: upsert, key: [id]", "name: items, target: item, handle: [id]"))
			s.run("erp")
			up.Exec("UPDATE t SET name = 'b'; INSERT INTO t VALUES (5, 'new', '2021-01-01')")
			s.run("erp")
			// Row 1 shows that the runs were increments: it changed, and its cursor did not.
			s.expect("SELECT string_agg(id || name, ' ' ORDER BY id) FROM item", "1a 2b 3b 4b 5new")
			s.justRan = "" // A full run would rightly find row 1.
		})
	}
}

func TestMySQLRowWithAZeroCursorArrives(t *testing.T) {
	for _, declared := range []string{"timestamp NOT NULL", "timestamp(6) NULL", "datetime NOT NULL", "datetime(6)", "date"} {
		for _, index := range []string{"", ", KEY (changed)"} {
			t.Run(declared+index, func(t *testing.T) {
				up := mysqltest.New(t, "CREATE TABLE t (id int PRIMARY KEY, changed "+declared+index+`);
					INSERT INTO t SELECT seq, '2020-01-01' + INTERVAL seq DAY FROM `+mysqltest.Numbers(2))
				s := setup(t, "SELECT", fromMySQL(up, `, cursor: changed, nulls: ["0000-00-00"]`, "load: upsert, key: [id]"))
				s.run("erp")
				up.Exec(allowZeroDates + "INSERT INTO t VALUES (0, 0); ANALYZE TABLE t")
				s.run("erp")
				s.expect("SELECT id FROM couplet_data.erp WHERE changed IS NULL", "0")
			})
		}
	}
}

// It is not parallel, because the server lists its transactions anew only when nobody has just asked.
func TestMySQLCursorWaitsForAnOpenWriter(t *testing.T) {
	up := mysqltest.New(t, "CREATE TABLE t (id int PRIMARY KEY, changed timestamp); INSERT INTO t VALUES (1, '2023-01-01')")
	s := newSite(t, "SELECT", fromMySQL(up, ", cursor: changed", "load: upsert, key: [id]"))
	late, err := up.Pool.Begin()
	s.must(err)
	_, err = late.Exec("INSERT INTO t VALUES (2, '2022-01-01')")
	s.must(err)
	s.run("erp")
	s.must(late.Commit())
	s.run("erp")
	s.expect("SELECT id FROM couplet_data.erp", "1", "2")
}
