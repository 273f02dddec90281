package postgres_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source/database"
)

// Each value that is read, cast back to its type, must be spelled by the server as the original is.
func TestValuesArriveExactly(t *testing.T) {
	db := pgtest.New(t)
	name := db.Value("SELECT current_database()")
	for _, setting := range []string{"datestyle = 'SQL, DMY'", "timezone = 'Asia/Kathmandu'", "bytea_output = escape", "extra_float_digits = -9", "intervalstyle = sql_standard"} {
		db.Exec("ALTER DATABASE " + name + " SET " + setting)
	}
	db.Exec("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(6, 2); SELECT setseed(0.5)")
	const spread = "SELECT (random() - 0.5) * 10 ^ (n % 60 - 30) FROM generate_series(1, 500) n"
	for _, c := range []struct{ typ, reported, values string }{
		{"int2", "smallint", "VALUES (-32768), (32767), (0)"},
		{"int8", "bigint", "VALUES (-9223372036854775808), (9223372036854775807)"},
		{"numeric", "numeric", "VALUES ('NaN'), ('Infinity'), ('-Infinity'), ('0'), ('0.000'), ('1e20'), ('1e-20'), ('10000.00010'), ('-0.5')"},
		{"numeric", "numeric", spread},
		{"float8", "double precision", "VALUES ('NaN'), ('Infinity'), ('-Infinity'), ('-0'), ('5e-324'), ('1.7976931348623157e308')"},
		{"float8", "double precision", spread},
		{"float4", "real", spread},
		{"float8[]", "double precision[]", "VALUES ('{0.30000000000000004,NULL}')"},
		{"bool", "boolean", "VALUES (true), (false)"},
		{"date", "date", "VALUES ('infinity'), ('-infinity'), ('0001-02-29 BC'), ('4713-01-01 BC'), ('0099-03-04'), ('5874897-12-31')"},
		{"timestamp", "timestamp without time zone", "VALUES ('-infinity'), ('1999-12-31 23:59:59.000001'), ('294276-12-31 23:59:59.999999')"},
		{"timestamptz", "timestamp with time zone", "VALUES ('infinity'), ('0044-03-15 12:00:00.5+01 BC'), ('2024-03-04 05:06:07+08')"},
		{"date[]", "date[]", "VALUES ('{2024-03-04}')"},
		{"interval", "interval", "VALUES ('-1 day -2 hours'), ('1 month -1 day 0.000001 s')"},
		{"bytea", "bytea", `VALUES ('\x00ff5c'), ('')`},
		{"money", "numeric", "VALUES (-1234567.89)"},
		{"json", "json", `VALUES ('{"b": 1,  "b": 1.0}')`},
		{"varchar(9)", "character varying(9)", "VALUES (''), (' é\t')"},
		{"price", "numeric(6,2)", "VALUES (1.5)"},
		{"mood", "", "VALUES ('ok')"},
	} {
		db.Exec("DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT v::" + c.typ + " FROM (" + c.values + ") s (v); INSERT INTO t VALUES (NULL)")
		data := open(t, db.URL, database.Options{Query: "TABLE t"})
		layout, err := data.Discover(t.Context())
		must(t, err)
		equal(t, layout.Columns[0].Type, c.reported)
		got := strings.Join(rows(t, data, extract(t, data)), "\n")
		equal(t, db.Rows("SELECT nullif(v, 'NULL')::"+c.typ+"::text FROM unnest(string_to_array($1, E'\\n')) v ORDER BY 1", got),
			db.Rows("SELECT v::text FROM t ORDER BY 1"))
	}
}
