package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

// The source is the very database that is the target, which must not make a run wait for itself.
const (
	erpSchema = `CREATE TABLE erp (id int PRIMARY KEY, name text, at timestamptz DEFAULT now());
		CREATE TABLE customer (id int PRIMARY KEY, name text);`
	erpCouple = "name: customers, target: customer, handle: [id]"
)

func erpSource(settings string) string {
	return `source: {postgres: "${TEST_DATABASE}", ` + settings + "}"
}

func TestPostgresSnapshot(t *testing.T) {
	s := setup(t, erpSchema+"INSERT INTO erp SELECT n, repeat('x', 1000) FROM generate_series(1, 3000) n",
		stream("erp", erpSource("table: erp"), erpCouple))
	s.counts(s.run("erp"), "inserted 3000")
	s.Exec("UPDATE erp SET name = nullif('', CASE id WHEN 1 THEN '' END) WHERE id IN (1, 3000); DELETE FROM erp WHERE id = 2")
	s.counts(s.run("erp"), "updated 2, deleted 1")
	s.expect("SELECT * FROM customer WHERE id IN (1, 2, 3000)", "1|NULL", "3000|")
}

func TestPostgresCursor(t *testing.T) {
	s := setup(t, erpSchema+"INSERT INTO erp VALUES (1, 'Ana'), (2, 'Ben')",
		stream("erp", erpSource("table: erp, cursor: at")+", load: upsert, key: [id]", erpCouple))
	late := s.Connect()
	_, err := late.Exec(t.Context(), "BEGIN; INSERT INTO erp VALUES (3, 'Cy')")
	s.must(err)
	s.counts(s.run("erp"), "inserted 2")
	s.counts(s.run("erp"), "")
	_, err = late.Exec(t.Context(), "COMMIT")
	s.must(err)
	s.Exec("UPDATE erp SET name = 'Anna', at = now() WHERE id = 1; DELETE FROM erp WHERE id = 2")
	s.counts(s.run("erp"), "inserted 1, updated 1")
	s.counts(s.run("erp", couplet.RunOptions{Full: true}), "deleted 1")
	s.expect("TABLE customer", "1|Anna", "3|Cy")
}

func TestPostgresFailureHalfWay(t *testing.T) {
	s := setup(t, erpSchema+"INSERT INTO erp SELECT generate_series(1, 9000)",
		stream("erp", erpSource(`query: "SELECT id, (1 / (id - 8000))::text AS name FROM erp"`), erpCouple))
	s.fails("erp", "division by zero")
	s.expect("SELECT count(*) FROM customer", "0")
}

func TestPostgresValues(t *testing.T) {
	s := setup(t, `CREATE TYPE mood AS ENUM ('ok');
		CREATE TABLE erp (id int, d date, ts timestamp, tz timestamptz, n numeric, f float8, r real, i interval, b bytea,
			m money, a text[], j json, e mood, c char(3), t text, tt timetz, bits varbit, span tstzrange, yes bool);
		CREATE TABLE copy (LIKE erp);
		INSERT INTO erp VALUES
			(1, 'infinity', '-infinity', 'infinity', 'NaN', '-Infinity', 'NaN', '-1 day 1 s', '\x00ff', -1234.5, '{"",NULL}', '{"a":  1.0}', 'ok', 'a', '', '24:00+02', '01', 'empty', true),
			(2, '0044-03-15 BC', '12345-01-01 01:02:03.000004', '0044-03-15 01:00+00 BC', '1.500', '5e-324', 1e30, '1 mon', '', 0, '{}', 'null', NULL, '', ' NULL ', '01:02-03', '', '[2020-01-01,)', false),
			(3, '12345-01-01', '0001-01-01', '1900-01-01 00:00+00', 'Infinity', '-0', 1.234, '0', NULL, 1, NULL, '""', NULL, NULL, E'\\.\n', NULL, NULL, NULL, NULL)`,
		stream("erp", erpSource("table: erp"), "name: all, target: copy, handle: [id]"))
	s.run("erp")
	s.expect("TABLE copy", s.Rows("TABLE erp")...)
}
