package load

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A script is statements that share one round trip. A function that is given one adds to it, and
// flushes it, by running it, only where it needs an answer. Unlike a pgx.Batch it behaves the same in every
// query mode: a statement may use a table that the one before creates, and results are binary.
type script struct {
	statements []*statement
}

type statement struct {
	sql  string
	args []any
	// onRow sees each row of the result, which is valid only during the call.
	onRow func(row [][]byte)
	// rows is the number that the statement returned or changed.
	rows int64
}

func (s *script) add(sql string, args ...any) *statement {
	st := &statement{sql: sql, args: args}
	s.statements = append(s.statements, st)
	return st
}

func (s *script) addf(format string, parts ...any) *statement {
	return s.add(fmt.Sprintf(format, parts...))
}

// provideTemp provides an empty temporary table.
func (s *script) provideTemp(name, columns string) {
	s.add("SELECT couplet.temp_table($1, $2)", strings.TrimPrefix(name, "pg_temp."), columns)
}

// withIndexScans adds statements through add. If on is set, they use an index wherever they can, whatever the statistics say.
func (s *script) withIndexScans(on bool, add func()) {
	if on {
		s.add("SET LOCAL enable_seqscan = off")
		defer s.add("SET LOCAL enable_seqscan TO DEFAULT")
	}
	add()
}

// run sends the statements, if there are any, and leaves the script empty.
func (s *script) run(ctx context.Context, conn *pgx.Conn) error {
	statements := s.statements
	if s.statements = nil; len(statements) == 0 {
		return nil
	}
	inBinary := []int16{pgtype.BinaryFormatCode}
	var chunk pgconn.Batch
	for _, st := range statements {
		params, oids := make([][]byte, len(st.args)), make([]uint32, len(st.args))
		for i, arg := range st.args {
			t, ok := conn.TypeMap().TypeForValue(arg)
			if !ok {
				return fmt.Errorf("no PostgreSQL type for %T", arg)
			}
			param, err := conn.TypeMap().Encode(t.OID, pgtype.BinaryFormatCode, arg, []byte{})
			if err != nil {
				return err
			}
			params[i], oids[i] = param, t.OID
		}
		chunk.ExecParams(st.sql, params, oids, inBinary, inBinary)
	}
	results := conn.PgConn().ExecBatch(ctx, &chunk)
	for i := 0; results.NextResult(); i++ {
		result := results.ResultReader()
		for result.NextRow() {
			if statements[i].onRow != nil {
				statements[i].onRow(result.Values())
			}
		}
		tag, _ := result.Close() // the batch reports the same error
		statements[i].rows = tag.RowsAffected()
	}
	return results.Close()
}

// bigint reads a result of that type. NULL is 0.
func bigint(value []byte) int64 {
	if value == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(value))
}

// An attempt is a savepoint around something that the data may make fail.
const (
	beginAttempt = "SAVEPOINT couplet_attempt"
	keepAttempt  = "RELEASE couplet_attempt"
)

// refusal sorts out the error of an attempt. One that the data caused is undone and returned first.
func refusal(ctx context.Context, conn *pgx.Conn, err error) (*pgconn.PgError, error) {
	var refused *pgconn.PgError
	if !errors.As(err, &refused) {
		return nil, err
	}
	switch refused.Code[:2] {
	case "22", "23", "54", "P0": // a bad value, a constraint, a row too large, a trigger
	default:
		// Some types, such as tsvector and those of extensions, call a bad value a syntax or internal error.
		if !strings.Contains(refused.Where, "COPY") || refused.Code[:2] != "42" && refused.Code != "XX000" {
			return nil, err
		}
	}
	return refused, conn.PgConn().Exec(ctx, "ROLLBACK TO couplet_attempt; "+keepAttempt).Close()
}

// attempt runs the script. If the data makes it fail, it is undone and the refusal returned.
func (s *script) attempt(ctx context.Context, conn *pgx.Conn) (*pgconn.PgError, error) {
	s.statements = append([]*statement{{sql: beginAttempt}}, s.statements...)
	s.add(keepAttempt)
	return refusal(ctx, conn, s.run(ctx, conn))
}
