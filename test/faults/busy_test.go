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

// busySite is a stream of which each delivery changes every row, and an application that edits the same table.
type busySite struct {
	*lab
	client *couplet.Client
	rows   int
}

func newBusySite(t *testing.T, rows int) *busySite {
	l := newLab(t, localpg.Options{Settings: map[string]string{"deadlock_timeout": "100ms"}})
	l.sql("postgres", "CREATE DATABASE work")
	l.sql("work", "CREATE TABLE person (id int PRIMARY KEY, name text, city text); CREATE TABLE edit (id int, name text, at bigserial)")
	configuration := l.write("couplet.yaml", "streams: {hr: {source: {file: hr.csv}, couples: [{name: people, target: person, handle: [id]}]}}")
	client, err := couplet.Open(configuration, couplet.Options{Vars: map[string]string{"DATABASE_URL": l.url("work")}})
	l.must(err)
	t.Cleanup(func() { client.Close() })
	s := &busySite{lab: l, client: client, rows: rows}
	s.deliver(0)
	return s
}

func (s *busySite) deliver(number int) *couplet.Report {
	var feed strings.Builder
	feed.WriteString("id,name,city\n")
	for id := range s.rows {
		fmt.Fprintf(&feed, "%d,name %d,city %[2]d\n", id, number)
	}
	s.write("hr.csv", feed.String())
	report, err := s.client.Run(s.Context(), "hr", couplet.RunOptions{})
	s.must(err)
	return report
}

// whileEditing calls work while the application edits two rows in each of its transactions, none of which may fail.
func (s *busySite) whileEditing(work func()) {
	var application sync.WaitGroup
	working, stop := context.WithCancel(s.Context())
	defer application.Wait()
	defer stop()
	for number := range clerks {
		conn, random := s.connect("work"), seed.Rand(s.T, uint64(number))
		application.Go(func() {
			for n := 0; working.Err() == nil; n++ {
				err := pgx.BeginFunc(s.Context(), conn, func(tx pgx.Tx) (err error) {
					for i := 0; i < 2 && err == nil; i++ {
						// Each connection has its own rows, so only Couplet could deadlock with it.
						_, err = tx.Exec(s.Context(), `WITH edited AS (UPDATE person SET name = $2 WHERE id = $1 RETURNING id, name)
							INSERT INTO edit SELECT id, name FROM edited, pg_sleep(0.005)`, number+clerks*random.IntN(s.rows/clerks), fmt.Sprint("mine ", n))
					}
					return err
				})
				if err != nil {
					s.Errorf("a transaction of the application failed: %v", err)
					return
				}
			}
		})
	}
	work()
}

// expectDelivery checks that each cell has its last edit, or else the value from that delivery.
func (s *busySite) expectDelivery(number int) {
	s.Helper()
	s.equal("wrong rows, and whether there were enough edits to tell", s.sql("work", fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE person.name <> coalesce(latest.name, 'name %d') OR city <> 'city %[1]d'), count(latest.id) > 100
		FROM person LEFT JOIN (SELECT DISTINCT ON (id) id, name FROM edit ORDER BY id, at DESC) latest USING (id)`, number)), []string{"0|t"})
}

func TestLargeRunsAndABusyApplicationDoNotBreakEachOther(t *testing.T) {
	const runs = 5
	s := newBusySite(t, 50_000)
	s.whileEditing(func() {
		for number := 1; number <= runs; number++ {
			s.deliver(number)
		}
	})
	s.deliver(runs)
	s.expectDelivery(runs)
}
