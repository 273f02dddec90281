package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/couplet-db/couplet/internal/read/dbrows"
	"github.com/couplet-db/couplet/source"
)

// types has the declared types that say how values are stored. SQLite does not enforce them, but a
// stray value is refused, not altered. The rest, such as TEXT, DATE and BOOLEAN, are left untyped.
var types = map[string]string{
	"INTEGER": "bigint", "INT": "bigint", "BIGINT": "bigint", "MEDIUMINT": "bigint", "SMALLINT": "bigint", "TINYINT": "bigint",
	"REAL": "double precision", "DOUBLE": "double precision", "DOUBLE PRECISION": "double precision", "FLOAT": "double precision",
	"NUMERIC": "numeric", "DECIMAL": "numeric", "BLOB": "bytea",
}

func isNumber(postgresType string) bool { return postgresType != "" && postgresType != "bytea" }

type rows struct {
	stmt, transaction *sqlite3.Stmt
	file              *file
	// textClass is what a string is in each column: in a BLOB column, its bytes.
	textClass []dbrows.Class
}

// query prepares a statement, which the context interrupts.
func (b *backend) query(ctx context.Context, sql string, args []string) (*rows, error) {
	transaction, err := b.begin(ctx)
	if err != nil {
		return nil, err
	}
	stmt, tail, err := prepare(b.conn, sql)
	switch {
	case err != nil:
	case tail != "":
		err = errors.New("the query must be one statement")
	case stmt.BindCount() != len(args):
		err = fmt.Errorf("the query has %d parameters, and must have %d", stmt.BindCount(), len(args))
	case len(args) > 0:
		err = stmt.BindText(1, args[0])
	}
	if err != nil {
		return nil, errors.Join(err, ctx.Err(), stmt.Close(), transaction.Close())
	}
	r := &rows{stmt: stmt, transaction: transaction, file: &b.file, textClass: make([]dbrows.Class, stmt.ColumnCount())}
	for i, column := range r.columns() {
		if column.Type == "bytea" {
			r.textClass[i] = dbrows.Bytes
		}
	}
	return r, nil
}

func (r *rows) columns() (columns []source.Column) {
	for i := range r.stmt.ColumnCount() {
		declared, _, _ := strings.Cut(r.stmt.ColumnDeclType(i), "(")
		columns = append(columns, source.Column{Name: r.stmt.ColumnName(i), Type: types[strings.ToUpper(strings.TrimSpace(declared))]})
	}
	return columns
}

func (r *rows) Append(row []byte) ([]byte, error) {
	if !r.stmt.Step() {
		_ = r.transaction.Close() // A lock kept after the last row would hold up the application.
		if err := r.file.verify(); err != nil {
			return nil, err
		}
		if err := r.stmt.Err(); err != nil {
			return nil, errors.Join(err, r.stmt.Conn().GetInterrupt().Err())
		}
		return nil, io.EOF
	}
	for i, class := range r.textClass {
		switch r.stmt.ColumnType(i) {
		case sqlite3.INTEGER:
			row = dbrows.AppendInt(row, r.stmt.ColumnInt64(i))
		case sqlite3.FLOAT:
			row = dbrows.AppendFloat(row, r.stmt.ColumnFloat(i), 64)
		case sqlite3.TEXT:
			row = dbrows.Append(row, class, r.stmt.ColumnRawText(i))
		case sqlite3.BLOB:
			row = dbrows.Append(row, dbrows.Bytes, r.stmt.ColumnRawBlob(i))
		case sqlite3.NULL:
			row = dbrows.AppendNull(row)
		}
	}
	return row, r.stmt.Err()
}

func (r *rows) Close() error {
	_ = r.stmt.Close() // It repeats the error that Append has reported.
	return r.transaction.Close()
}
