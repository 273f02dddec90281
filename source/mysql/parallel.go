package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/couplet-db/couplet/internal/read/dbrows"
)

// Only InnoDB has snapshots. The types are those that sort as they compare, which an ENUM does not.
const (
	sizeQuery = `SELECT table_rows FROM information_schema.tables WHERE table_schema = ? AND table_name = ? AND engine = 'InnoDB'`
	keyQuery  = `SELECT column_name FROM information_schema.columns
		WHERE table_schema = ? AND table_name = ?
		  AND data_type IN ('tinyint', 'smallint', 'mediumint', 'int', 'bigint', 'decimal', 'char', 'varchar', 'binary', 'varbinary')
		  AND column_name = (SELECT column_name FROM information_schema.statistics
		      WHERE table_schema = ? AND table_name = ? AND index_name = 'PRIMARY' AND seq_in_index = 1 AND sub_part IS NULL)`
)

// keyRanges returns conditions of which every possible row meets exactly one. They cut the first
// column of the primary key into about equal parts. The one condition for the whole table is empty.
func (b *backend) keyRanges(ctx context.Context) ([]string, error) {
	key, keyErr := b.control.value(ctx, keyQuery, b.schema, b.table, b.schema, b.table)
	estimate, err := b.control.value(ctx, sizeQuery, b.schema, b.table)
	size, _ := strconv.Atoi(estimate) // A table with none stays whole.
	if err = errors.Join(keyErr, err); err != nil || key == "" || size < b.opts.Parallel {
		return []string{""}, err
	}
	column := dbrows.Quote(key)
	var ranges []string
	rest, beyond := "TRUE", "TRUE"
	for range b.opts.Parallel - 1 {
		// Each bound is sought beyond the last, so they rise even while the table changes.
		bound, err := b.control.value(ctx, fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE %[3]s ORDER BY %[1]s LIMIT 1 OFFSET %[4]d",
			column, b.Table(), beyond, size/b.opts.Parallel))
		if err != nil {
			return nil, err
		}
		if bound == "" {
			break
		}
		bound = literal(b.kindOf(key).class, bound)
		ranges = append(ranges, rest+" AND "+column+" < "+bound)
		rest, beyond = column+" >= "+bound, column+" > "+bound
	}
	return append(ranges, rest), nil
}

// literal writes strings in hexadecimal, which no sql_mode reads differently.
func literal(class dbrows.Class, value string) string {
	switch class {
	case dbrows.Number:
		return value
	case dbrows.Bytes:
		return fmt.Sprintf("X'%x'", value)
	default:
		return fmt.Sprintf("_utf8mb4 X'%x'", value)
	}
}

// tooManyConnections reports whether the server refused a connection because of max_connections or max_user_connections.
func tooManyConnections(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]uint16{1040, 1203, 1226}, refusal.Number)
}

// startReaders returns n sessions that see the table as it was at one moment, or else one session.
// Sessions cannot share a snapshot, and between two snapshots a row could move from one range to
// another, so they take theirs while the table is locked against writers.
func (b *backend) startReaders(ctx context.Context, n int) (readers []*session, err error) {
	keep := 0
	defer func() {
		for _, reader := range readers[keep:] {
			reader.close()
		}
		readers = readers[:keep]
	}()
	for range n {
		reader, err := connect(ctx, b.control.connector)
		if len(readers) > 0 && tooManyConnections(err) {
			n = 1
			break
		} else if err != nil {
			return readers, err
		}
		readers = append(readers, reader)
	}
	// A lock on one server says nothing of its replicas.
	if n > 1 && !slices.ContainsFunc(readers, func(s *session) bool { return s.server != b.control.server }) {
		// Without autocommit, InnoDB waits for transactions that have written to the table.
		err = b.control.exec(ctx, "SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1",
			"LOCK TABLES "+b.Table()+" READ")
		if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
			n, err = 1, nil
		}
	} else {
		n = 1
	}
	for _, reader := range readers[:n] {
		if err == nil {
			err = reader.exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
		}
	}
	if err = errors.Join(err, b.control.exec(ctx, "UNLOCK TABLES", "SET autocommit = 1")); err == nil {
		keep = n
	}
	return readers, err
}
