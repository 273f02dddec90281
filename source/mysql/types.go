package mysql

import "github.com/couplet-db/couplet/internal/read/dbrows"

// zeroDate is how a zero DATE, DATETIME or TIMESTAMP arrives, so that one entry under nulls covers them.
const zeroDate = "0000-00-00"

// kind is how the values of a MySQL type arrive. An unknown type's are untyped text.
type kind struct {
	postgres string
	class    dbrows.Class
	// exact numbers and dated values can be cursors.
	exact, dated, instant bool
	// bits must be cast, for the server sends them now as bytes and now as digits.
	bits bool
}

// earliest is the least value of a dated kind, other than zero. MySQL finds nothing below a value that is out of the type's range.
func (k kind) earliest() string {
	if k.instant {
		return "'1970-01-01 00:00:01'"
	}
	return "'0001-01-01'"
}

func exact(postgres string) kind { return kind{postgres: postgres, class: dbrows.Number, exact: true} }

var (
	text   = kind{postgres: "text"}
	binary = kind{postgres: "bytea", class: dbrows.Bytes}
)

// kinds is by the driver's name for a type.
var kinds = map[string]kind{
	"TINYINT": exact("smallint"), "UNSIGNED TINYINT": exact("smallint"), "YEAR": exact("smallint"),
	"SMALLINT": exact("smallint"), "UNSIGNED SMALLINT": exact("integer"),
	"MEDIUMINT": exact("integer"), "UNSIGNED MEDIUMINT": exact("integer"),
	"INT": exact("integer"), "UNSIGNED INT": exact("bigint"),
	"BIGINT": exact("bigint"), "UNSIGNED BIGINT": exact("numeric"), "DECIMAL": exact("numeric"),

	"FLOAT":     {postgres: "real"},
	"DOUBLE":    {postgres: "double precision"},
	"BIT":       {postgres: "numeric", bits: true},
	"DATE":      {postgres: "date", dated: true},
	"DATETIME":  {postgres: "timestamp without time zone", dated: true},
	"TIMESTAMP": {postgres: "timestamp with time zone", dated: true, instant: true},
	// As an interval, 30:00:00 would wrap to 06:00:00 in a time column.
	"TIME": {},
	"JSON": {postgres: "json"},

	"CHAR": text, "VARCHAR": text, "TINYTEXT": text, "TEXT": text, "MEDIUMTEXT": text, "LONGTEXT": text, "ENUM": text, "SET": text,

	"BINARY": binary, "VARBINARY": binary, "TINYBLOB": binary, "BLOB": binary, "MEDIUMBLOB": binary, "LONGBLOB": binary,
	"GEOMETRY": binary, "VECTOR": binary,
}
