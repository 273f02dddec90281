package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/zeebo/xxh3"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source/database"
)

var (
	//go:embed storage.sql
	storageSQL string
	//go:embed activity.sql
	activitySQL string
)

// rewrittenSQL finds a table in use whose files are newer than the snapshot, to which it would look empty.
const rewrittenSQL = `
SELECT EXISTS (SELECT FROM pg_catalog.pg_locks l LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
               WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation'
                 AND (c.oid IS NULL OR c.relfilenode <> 0 AND c.relfilenode <> pg_relation_filenode(c.oid)))`

const (
	attempts = 3
	// comparableXIDs is well inside the distance at which transaction numbers wrap around.
	comparableXIDs = 1 << 30
)

// A snapshot is a transaction that has locked the source's tables against being emptied.
type snapshot struct {
	*conn
	// addressable is set if rows can be chosen by ctid and xmin.
	addressable bool
	// pages is the size of the largest partition.
	pages int64
	// era is empty unless a row's xmin tells whether an earlier snapshot of the same era saw it.
	era string
	// ended is the snapshot's xmin, once it has been observed.
	ended uint64
}

// start begins a transaction. A view or a query keeps the source's own zone, on which its meaning may depend.
func (b *backend) start(c *conn, then string) error {
	if b.shape.stored {
		then = "SET LOCAL timezone = UTC;" + then
	}
	return c.exec(c.quiet, c.begin()+then)
}

func (b *backend) lock() string { return "SELECT FROM " + b.shape.from + " LIMIT 0" }

func (b *backend) takeSnapshot(c *conn) (*snapshot, error) {
	for range attempts {
		var rewritten bool
		if err := b.start(c, ""); err != nil {
			return nil, err
		}
		if _, err := c.PgConn().ExecParams(c.quiet, b.lock(), nil, nil, nil, nil).Close(); err != nil {
			return nil, err
		}
		if err := c.QueryRow(c.quiet, rewrittenSQL).Scan(&rewritten); err != nil {
			return nil, err
		}
		if !rewritten {
			return b.measure(c)
		}
		if err := c.exec(c.quiet, "ROLLBACK"); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the source's tables keep being truncated or rewritten; run again when that has ended")
}

func (b *backend) measure(c *conn) (*snapshot, error) {
	s := &snapshot{conn: c}
	if !b.shape.stored {
		return s, nil
	}
	var secured bool
	var era string
	err := c.QueryRow(c.quiet, storageSQL, b.shape.from).Scan(&s.addressable, &secured, &s.pages, &era)
	if s.addressable && !secured {
		s.era = fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(era, b.shape.layout)))
	}
	return s, err
}

// join opens another transaction on an exported snapshot. It does not wait long for its lock,
// since it may be queued behind a statement that is itself waiting for the leader.
func (b *backend) join(ctx context.Context, exported string) (*conn, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	err = b.start(c, "SET TRANSACTION SNAPSHOT "+sqltext.Literal(exported)+"; SET LOCAL lock_timeout = '1s';"+b.lock()+"; SET LOCAL lock_timeout TO DEFAULT")
	if err != nil {
		c.finish()
	}
	return c, err
}

// Observe looks both before the snapshot, so that what has ended is in it, and after,
// so that what is not in it is known to be open.
func (b *backend) Observe(ctx context.Context) (database.Moment, error) {
	if b.leader != nil {
		b.leader.finish()
		b.leader = nil
	}
	if _, err := b.Discover(ctx); err != nil {
		return database.Moment{}, err
	}
	c, err := b.connect(ctx)
	if err != nil {
		return database.Moment{}, err
	}
	before, standby, err := observe(c)
	if err == nil && standby {
		before.Oldest, err = lastReplayed(c)
	}
	if err == nil {
		b.leader, err = b.takeSnapshot(c)
	}
	if err != nil {
		return before, c.preferCancellation(err)
	}
	after, _, err := observe(c)
	before.Open = slices.Compact(slices.Sorted(slices.Values(append(before.Open, after.Open...))))
	before.Begun, b.leader.ended = after.Begun, after.Ended
	if b.leader.era != "" {
		before.Snapshot = fmt.Sprint(b.leader.era, " ", after.Ended)
	}
	return before, c.preferCancellation(err)
}

func observe(c *conn) (m database.Moment, standby bool, err error) {
	var now, oldest int64
	err = c.QueryRow(c.quiet, activitySQL).Scan(&now, &oldest, &m.Undated, &m.Open, &m.Ended, &m.Begun, &standby)
	m.Now, m.Oldest = time.UnixMicro(now), time.UnixMicro(oldest)
	return m, standby, err
}

// lastReplayed is the time of the last commit that a standby has replayed, after which it knows nothing. One that will not say,
// as an Aurora reader does not, may be any time behind. The connection must be outside a transaction, which the error would end.
func lastReplayed(c *conn) (time.Time, error) {
	var micros int64
	err := c.QueryRow(c.quiet, "SELECT COALESCE(extract(epoch FROM pg_catalog.pg_last_xact_replay_timestamp()) * 1e6, 0)::int8").Scan(&micros)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		err = nil
	}
	return time.UnixMicro(micros), err
}

// unseen is a condition that leaves out the row versions which an earlier snapshot saw, or "".
// With it, the overlap costs next to nothing.
func (s *snapshot) unseen(earlier string) string {
	var era string
	var ended uint64
	if _, err := fmt.Sscan(earlier, &era, &ended); err != nil || era != s.era || s.ended-ended > comparableXIDs {
		return ""
	}
	return fmt.Sprintf("age(xmin) <= age('%d'::xid)", uint32(ended))
}

func (b *backend) Value(_ context.Context, query string, args ...string) (string, error) {
	c := b.leader
	result := c.PgConn().ExecParams(c.quiet, query, b.arguments(args), nil, nil, []int16{binaryFormat}).Read()
	if result.Err != nil || result.Rows[0][0] == nil {
		return "", c.preferCancellation(result.Err)
	}
	return string(decoders[result.FieldDescriptions[0].DataTypeOID].format(nil, result.Rows[0][0])), nil
}
