package postgres_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source/database"
)

// An Aurora reader raises an error from pg_last_xact_replay_timestamp, as this standby does for the role refused.
func TestStandbyThatIsBehindMissesNothing(t *testing.T) {
	primary := pgtest.OwnServer(t, nil)
	db := pgtest.NewOn(t, primary)
	db.Exec(`CREATE USER refused IN ROLE pg_read_all_data; REVOKE EXECUTE ON FUNCTION pg_last_xact_replay_timestamp FROM PUBLIC;
		CREATE TABLE t (id int, at timestamptz); INSERT INTO t VALUES (1, now() - interval '1h')`)
	name, standby := db.Value("SELECT current_database()"), pgtest.OwnServer(t, primary)
	conn, err := pgx.Connect(t.Context(), standby.URL(localpg.Superuser, name))
	must(t, err)
	defer conn.Close(t.Context())
	until := func(condition string) {
		run(t, conn, `SET statement_timeout = '90s'; DO $$ BEGIN WHILE NOT (`+condition+`) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$`)
	}

	var followers []*follower
	for _, role := range []string{"refused", localpg.Superuser} {
		for _, opts := range []database.Options{
			{Table: "t", Cursor: "at"}, {Query: "TABLE t", Cursor: "at"}, {Table: "t", UpdatesQuery: "SELECT * FROM t WHERE at >= $1"},
		} {
			opts.Overlap = 1
			followers = append(followers, &follower{t: t, url: standby.URL(role, name), opts: opts})
		}
	}
	db.Exec("INSERT INTO t VALUES (2, now())")
	until("EXISTS (SELECT FROM t WHERE id = 2)")
	run(t, conn, "SELECT pg_wal_replay_pause()")
	until("pg_get_wal_replay_pause_state() = 'paused'")
	db.Exec("INSERT INTO t VALUES (3, now())")
	await(db, "clock_timestamp() > date_trunc('second', now()) + '2s'") // Cursors are cut to the second.
	for _, f := range followers {
		equal(t, f.next(), []string{"1", "2"})
		f.next()
	}

	run(t, conn, "SELECT pg_wal_replay_resume()")
	until("EXISTS (SELECT FROM t WHERE id = 3)")
	equal(t, followers[0].next(), []string{"3"})
	for _, f := range followers[1:] {
		f.finds("3")
	}
	(&follower{t: t, url: db.URLFor("refused"), opts: followers[0].opts}).finds("3")
}
