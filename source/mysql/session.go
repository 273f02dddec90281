package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/couplet-db/couplet/internal/read/dbrows"
)

const killTimeout = 5 * time.Second

var sessionSettings = []string{
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
	// The server's own limits would cut a result short in silence, or drop a reader that waits for PostgreSQL.
	// Only MySQL runs the first comment, and only MariaDB the second.
	`SET time_zone = '+00:00', autocommit = 1, sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824,
		net_write_timeout = 86400, wait_timeout = 86400
		/*!50708 , max_execution_time = 0 */
		/*M!100300 , max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */`,
}

const whichServer = "SELECT CONCAT(@@hostname, ' ', @@port, ' ', @@server_id)"

// session is one connection. It uses the driver directly: database/sql would convert each cell
// again, and replace a dead connection with one that has no snapshot.
type session struct {
	connector  driver.Connector
	conn       driver.Conn
	id, server string
}

func connect(ctx context.Context, connector driver.Connector) (s *session, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	s = &session{connector: connector}
	if s.conn, err = connector.Connect(ctx); err != nil {
		return nil, fmt.Errorf("connecting to the source: %w", err)
	}
	if err = s.exec(ctx, sessionSettings...); err == nil {
		s.server, err = s.value(ctx, whichServer)
	}
	if err == nil {
		s.id, err = s.value(ctx, "SELECT CONNECTION_ID()")
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("connecting to the source: %w", err)
	}
	return s, nil
}

func (s *session) close() { _ = s.conn.Close() } // Nothing was written, so nothing can be lost.

// killOnCancel kills the session's query if ctx ends before release is called, which then waits for that.
// The driver only hangs up, and the server would not notice until it had a row to send.
func (s *session) killOnCancel(ctx context.Context) (release func()) {
	kill := sync.OnceFunc(s.kill)
	stop := context.AfterFunc(ctx, kill)
	return sync.OnceFunc(func() {
		if stop(); ctx.Err() != nil {
			kill()
		}
	})
}

func (s *session) kill() {
	if s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	conn, err := s.connector.Connect(ctx)
	if err != nil {
		return
	}
	killer := &session{conn: conn}
	defer killer.close()
	// Behind a load balancer, the number may be somebody else's on another server.
	if server, _ := killer.value(ctx, whichServer); server == s.server {
		_ = killer.exec(ctx, "KILL QUERY "+s.id) // It may have ended already.
	}
}

func (s *session) exec(ctx context.Context, statements ...string) error {
	defer s.killOnCancel(ctx)()
	for _, statement := range statements {
		if _, err := s.conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return err
		}
	}
	return nil
}

// values returns the first cell of each row. NULL is empty.
func (s *session) values(ctx context.Context, query string, args ...string) (values []string, err error) {
	r := &rows{ctx: ctx, session: s, query: query, args: args}
	defer r.finish()
	for {
		row, err := r.Append(nil)
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, dbrows.First(row))
	}
}

// value is the first of values, or empty.
func (s *session) value(ctx context.Context, query string, args ...string) (string, error) {
	values, err := s.values(ctx, query, args...)
	if len(values) == 0 {
		return "", err
	}
	return values[0], nil
}
