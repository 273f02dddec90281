//go:build long && linux

package faults

import (
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// newUndoTrial is a trial of an undo of the scenario's second run, after which someone has edited a cell that the run wrote.
func (s *scenario) newUndoTrial() *trial {
	t := &trial{scenario: s, wire: s.newWire(), args: []string{"undo", "2"}}
	t.repeat = func(committed bool) {
		if !committed {
			s.couplet(0, t.args...)
		} else {
			s.mentions(s.couplet(1, t.args...), "undone already")
		}
	}
	s.prepare(t.wire.url, "")
	const edit, people = "UPDATE person SET city = 'Since' WHERE id = 10", "SELECT * FROM person ORDER BY id"
	want := s.sql("work", "BEGIN", edit, people, "ROLLBACK")
	s.couplet(0, "run")
	s.sql("work", edit)
	t.runUndisturbed()
	s.equal("after the undisturbed undo", s.sql("work", people), want)
	return t
}

func TestAnUndoIsCutAtEveryStep(t *testing.T) {
	eachSource(t, localpg.Options{Durable: true}, func(s *scenario) {
		t := s.newUndoTrial()
		for step := 1; step < t.commit; step++ {
			t.suffer(step, loseReply)
		}
		t.mentions(t.suffer(t.commit, loseReply), "the server confirms that it committed")
		t.mentions(t.suffer(t.commit, func(k *link, _ *process) { k.client.Close() }), "the server rolled back")
		t.suffer(t.commit-1, killProcess)
		t.suffer(t.commit, killProcess)
		t.suffer(t.commit, t.crash)
		t.Logf("%d steps", t.commit)
	})
}

func TestALargeUndoAndABusyApplicationDoNotBreakEachOther(t *testing.T) {
	s := newBusySite(t, 20_000)
	first := s.deliver(1)
	s.deliver(2)
	s.whileEditing(func() {
		s.await("(SELECT count(DISTINCT id) > 100 FROM edit)")
		_, err := s.client.Undo(t.Context(), couplet.UndoOptions{Run: first.ID})
		s.must(err)
	})
	s.equal("rows that nobody edited and the undo left", s.sql("work",
		"SELECT count(*) FROM person WHERE (name, city) <> ('name 0', 'city 0') AND id NOT IN (SELECT id FROM edit)"), []string{"0"})
	// The undo may have left some rows that the application held. The next run writes those.
	s.deliver(0)
	s.expectDelivery(0)
}

// The application's second statement needs rows that the undo writes, so an undo that held those while it waited would deadlock.
func TestAnEditThatCommitsWhileAnUndoWaitsIsKept(t *testing.T) {
	s := &scenario{lab: newLab(t, localpg.Options{}), kind: "file", rows: 60}
	s.prepare(s.url, "")
	s.couplet(0, "run")
	restore := s.keep()
	// The run updated 10 and 50, inserted 61 and 62, and deleted 3 and 4.
	edits := []string{
		"UPDATE person SET city = 'Waited' WHERE id = 10",
		"UPDATE person SET city = 'Waited' WHERE id = 61",
		"INSERT INTO person VALUES (3, 'Name 3', 'Waited')",
	}
	for i, first := range edits {
		restore()
		application := s.connect("work")
		_, err := application.Exec(t.Context(), "BEGIN;"+first)
		s.must(err)
		undo := s.command("undo", "2")
		s.must(undo.Start())
		s.await("EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
		_, err = application.Exec(t.Context(), edits[(i+1)%3]+";"+edits[(i+2)%3]+"; COMMIT")
		s.must(err)
		if err := undo.Wait(); err != nil {
			t.Fatalf("after %s: %v\n%s", first, err, &undo.output)
		}
		s.equal("after "+first+" and\n"+undo.output.String(), s.sql("work", "SELECT id, city FROM person WHERE id IN (3, 4, 10, 50, 61, 62) ORDER BY id"),
			[]string{"3|Waited", "4|Oslo", "10|Waited", "50|City 0", "61|Waited"})
	}
}
