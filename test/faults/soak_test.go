//go:build long && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/internal/testdb/seed"
)

const (
	deliveries = 200
	population = 600
	clerks     = 4
)

// Two streams write one table: hr makes its rows, and pay keeps one column of them.
const soakConfig = `streams:
  hr: {source: {file: hr.csv}, couples: [{name: people, target: person, handle: [id], max_delete: 100%, max_overrides: 100%}]}
  pay: {source: {file: pay.csv}, couples: [{name: pay, target: person, handle: [id], insert: false, max_delete: 100%, max_overrides: 100%}]}
`

var soakColumns = map[string][]string{"hr": {"name", "city"}, "pay": {"salary"}}

// upstream is a cell's value in a delivery. A fifth of the rows change in each, and no row that has left comes back.
func upstream(column string, id, delivery int) string {
	return fmt.Sprint(column, " ", id, " ", (id+delivery)/5)
}

func firstID(delivery int) int { return 1 + 3*delivery }

type cell struct {
	id     int
	column string
}

// clerk is one connection of the application. It alone edits its rows, so its log has their last acknowledged state.
type clerk struct {
	*rand.Rand
	number, actions int
	edits           map[cell]string
	deleted         map[int]bool
}

// work commits a few changes in no order.
func (c *clerk) work(ctx context.Context, conn *pgx.Conn) error {
	edits, deleted := map[cell]string{}, map[int]bool{}
	err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for range 1 + c.IntN(3) {
			c.actions++
			at := cell{c.number + clerks*c.IntN((firstID(deliveries/2)+population)/clerks), []string{"name", "city", "salary"}[c.IntN(3)]}
			value, sql := fmt.Sprint("mine ", c.number, " ", c.actions), "UPDATE person SET "+at.column+" = $2 WHERE id = $1"
			switch c.IntN(20) {
			case 0:
				value, sql = "", "DELETE FROM person WHERE id = $1 AND $2 = ''"
			case 1, 2:
				at.id, sql = -c.number-clerks*c.actions, "INSERT INTO person (id, "+at.column+") VALUES ($1, $2)"
			}
			tag, err := tx.Exec(ctx, sql, at.id, value)
			switch {
			case err != nil:
				return err
			case tag.RowsAffected() == 0:
			case value == "":
				deleted[at.id] = true
			default:
				edits[at] = value
			}
			if _, err := tx.Exec(ctx, "SELECT pg_sleep(0.01)"); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		maps.Copy(c.edits, edits)
		maps.Copy(c.deleted, deleted)
	}
	return err
}

func (l *lab) feed(client *couplet.Client, stream string, delivery int) error {
	lines := []string{"id," + strings.Join(soakColumns[stream], ",")}
	for id := firstID(delivery); id < firstID(delivery)+population; id++ {
		line := fmt.Sprint(id)
		for _, column := range soakColumns[stream] {
			line += "," + upstream(column, id, delivery)
		}
		lines = append(lines, line)
	}
	if err := os.WriteFile(filepath.Join(l.dir, stream+".csv"), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	_, err := client.Run(l.Context(), stream, couplet.RunOptions{})
	return err
}

func TestNoAcknowledgedEditIsLost(t *testing.T) {
	t.Parallel()
	l := newLab(t, localpg.Options{Settings: map[string]string{"deadlock_timeout": "20ms"}})
	l.sql("postgres", "CREATE DATABASE work")
	l.sql("work", "CREATE TABLE person (id int PRIMARY KEY, name text, city text, salary text)")
	client, err := couplet.Open(l.write("couplet.yaml", soakConfig), couplet.Options{Vars: map[string]string{"DATABASE_URL": l.url("work")}})
	l.must(err)
	defer client.Close()
	l.must(errors.Join(l.feed(client, "hr", 0), l.feed(client, "pay", 0)))

	var application, feeds sync.WaitGroup
	staff, done := make([]*clerk, clerks), make(chan struct{})
	for n := range staff {
		staff[n] = &clerk{Rand: seed.Rand(t, uint64(n)), number: n, edits: map[cell]string{}, deleted: map[int]bool{}}
		conn := l.connect("work")
		application.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(20 * time.Millisecond):
				}
				if err := staff[n].work(t.Context(), conn); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for stream := range soakColumns {
		feeds.Go(func() {
			for delivery := 1; delivery <= deliveries/2; delivery++ {
				if err := l.feed(client, stream, delivery); err != nil {
					t.Errorf("%s, delivery %d: %v", stream, delivery, err)
					return
				}
			}
		})
	}
	feeds.Wait()
	close(done)
	application.Wait()
	l.must(errors.Join(l.feed(client, "hr", deliveries/2), l.feed(client, "pay", deliveries/2)))
	l.checkEdits(staff)
}

// checkEdits compares the table with the clerks' logs, and the cells that they never edited with the last delivery.
func (l *lab) checkEdits(staff []*clerk) {
	got, want := map[cell]string{}, map[cell]string{}
	for _, row := range l.sql("work", "SELECT id, key, value FROM person p, json_each_text(to_json(p)) WHERE key <> 'id'") {
		var at cell
		parts := strings.Split(row, "|")
		_, _ = fmt.Sscan(parts[0]+" "+parts[1], &at.id, &at.column)
		got[at] = parts[2]
	}
	for id := firstID(deliveries / 2); id < firstID(deliveries/2)+population; id++ {
		for _, column := range slices.Concat(soakColumns["hr"], soakColumns["pay"]) {
			want[cell{id, column}] = upstream(column, id, deliveries/2)
		}
	}
	edits := 0
	for _, c := range staff {
		maps.Copy(want, c.edits)
		edits += len(c.edits)
		for id := range c.deleted {
			for _, column := range []string{"name", "city", "salary"} {
				want[cell{id, column}] = ""
			}
		}
	}
	for at, value := range want {
		if got[at] != value {
			l.Errorf("%s of %d is %q, want %q", at.column, at.id, got[at], value)
		}
	}
	if l.Logf("%d cells were edited", edits); edits < 100 {
		l.Error("that is too few to tell")
	}
}
