package mysql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"

	"github.com/couplet-db/couplet/internal/read/dbrows"
	"github.com/couplet-db/couplet/source"
)

var errLost = source.Unavailable(errors.New("the connection to the source was lost"))

// rows is a query that starts with the first Append. It is always prepared, because the text
// protocol rounds a FLOAT to six digits.
type rows struct {
	ctx     context.Context
	session *session
	query   string
	args    []string
	// marksUTC has instants end in +00.
	marksUTC bool

	release func()
	stmt    driver.Stmt
	result  driver.Rows
	kinds   []kind
	cells   []driver.Value
	scratch []byte
}

func (r *rows) start() (err error) {
	r.release = r.session.killOnCancel(r.ctx)
	if r.stmt, err = r.session.conn.(driver.ConnPrepareContext).PrepareContext(r.ctx, r.query); err != nil {
		return err
	}
	if r.stmt.NumInput() != len(r.args) {
		return fmt.Errorf("the query has %d parameters, and must have %d", r.stmt.NumInput(), len(r.args))
	}
	var args []driver.NamedValue
	for i, arg := range r.args {
		args = append(args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	result, err := r.stmt.(driver.StmtQueryContext).QueryContext(r.ctx, args)
	if err != nil {
		return err
	}
	r.result, r.cells = result, make([]driver.Value, len(result.Columns()))
	for i := range r.cells {
		r.kinds = append(r.kinds, kinds[result.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)])
	}
	return nil
}

func (r *rows) Append(row []byte) (_ []byte, err error) {
	if r.release == nil {
		err = r.start()
	}
	if err == nil {
		err = r.result.Next(r.cells)
	}
	if err != nil {
		r.finish()
		if errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) {
			err = errLost
		}
		return nil, err
	}
	for i, cell := range r.cells {
		switch v := cell.(type) {
		case nil:
			row = dbrows.AppendNull(row)
		case []byte:
			row = dbrows.Append(row, r.kinds[i].class, r.format(r.kinds[i], v))
		case int64:
			row = dbrows.AppendInt(row, v)
		case float32:
			row = dbrows.AppendFloat(row, float64(v), 32)
		case float64:
			row = dbrows.AppendFloat(row, v, 64)
		default:
			row = dbrows.Append(row, r.kinds[i].class, fmt.Append(nil, v))
		}
	}
	return row, nil
}

func (r *rows) format(k kind, text []byte) []byte {
	switch {
	case !k.dated:
	case bytes.HasPrefix(text, []byte(zeroDate)):
		return text[:len(zeroDate)]
	case k.instant && r.marksUTC:
		r.scratch = append(append(r.scratch[:0], text...), "+00"...)
		return r.scratch
	}
	return text
}

// finish frees the session for another query. Whatever could go wrong with the rows, Append has reported.
func (r *rows) finish() {
	if r.release != nil {
		r.release()
	}
	// Where the context has ended the driver hangs up, and there is no need to read on to the last row.
	if r.ctx.Err() != nil {
		r.session.close()
	}
	if r.result != nil {
		_ = r.result.Close()
	}
	if r.stmt != nil {
		_ = r.stmt.Close()
	}
	r.result, r.stmt = nil, nil
}

// Close also closes the session.
func (r *rows) Close() error {
	r.finish()
	r.session.close()
	return nil
}
