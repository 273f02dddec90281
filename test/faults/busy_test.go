//go:build long && linux

package faults

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/internal/testdb/seed"
)

// Each run changes every row, while the application edits two rows in each of its transactions.
func TestLargeRunsAndABusyApplicationDoNotBreakEachOther(t *testing.T) {
	const rows, runs = 50_000, 5
	l := newLab(t, localpg.Options{Settings: map[string]string{"deadlock_timeout": "100ms"}})
	l.sql("postgres", "CREATE DATABASE work")
	l.sql("work", "CREATE TABLE person (id int PRIMARY KEY, name text, city text); CREATE TABLE edit (id int, name text, at bigserial)")
	configuration := l.write("couplet.yaml", "streams: {hr: {source: {file: hr.csv}, couples: [{name: people, target: person, handle: [id]}]}}")
	client, err := couplet.Open(configuration, couplet.Options{Vars: map[string]string{"DATABASE_URL": l.url("work")}})
	l.must(err)
	defer client.Close()
	deliver := func(number int) {
		var feed strings.Builder
		feed.WriteString("id,name,city\n")
		for id := range rows {
			fmt.Fprintf(&feed, "%d,name %d,city %[2]d\n", id, number)
		}
		l.write("hr.csv", feed.String())
		_, err := client.Run(t.Context(), "hr", couplet.RunOptions{})
		l.must(err)
	}
	deliver(0)

	var application sync.WaitGroup
	working, stop := context.WithCancel(t.Context())
	defer application.Wait()
	defer stop()
	for number := range clerks {
		conn, random := l.connect("work"), seed.Rand(t, uint64(number))
		application.Go(func() {
			for n := 0; working.Err() == nil; n++ {
				err := pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) (err error) {
					for i := 0; i < 2 && err == nil; i++ {
						// Each connection has its own rows, so only a run could deadlock with it.
						_, err = tx.Exec(t.Context(), `WITH edited AS (UPDATE person SET name = $2 WHERE id = $1 RETURNING id, name)
							INSERT INTO edit SELECT id, name FROM edited, pg_sleep(0.005)`, number+clerks*random.IntN(rows/clerks), fmt.Sprint("mine ", n))
					}
					return err
				})
				if err != nil {
					t.Errorf("a transaction of the application failed: %v", err)
					return
				}
			}
		})
	}
	for number := 1; number <= runs; number++ {
		deliver(number)
	}
	stop()
	application.Wait()
	deliver(runs)

	l.equal("wrong rows, and whether there were enough edits to tell", l.sql("work", fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE person.name <> coalesce(latest.name, 'name %d') OR city <> 'city %[1]d'), count(latest.id) > 100
		FROM person LEFT JOIN (SELECT DISTINCT ON (id) id, name FROM edit ORDER BY id, at DESC) latest USING (id)`, runs)), []string{"0|t"})
}
