package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// planned checks the changes of a plan, spelled as in "update 7 city: Oslo>Bern".
func (s *site) planned(changes []couplet.Change, want ...string) {
	s.t.Helper()
	var got []string
	for _, c := range changes {
		line := c.Action + " " + strings.Join(c.Handle, ",")
		for _, cell := range c.Cells {
			if cell.Column != "emp" {
				line += fmt.Sprintf(" %s: %s>%s", cell.Column, spelled(cell.Before), spelled(cell.After))
			}
		}
		got = append(got, line)
	}
	s.equalInAnyOrder("changes", got, want)
}

func TestPlanShowsEachKindOfChangeAndCountsAsTheRunDoes(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa", "5,Ed,Kyiv", "6,Flo,Nice")
		s.Exec(`ALTER TABLE person ADD UNIQUE (city); UPDATE person SET name = 'Mine' WHERE emp IN (1, 4); DELETE FROM person WHERE emp = 2`)
		s.deliver("hr", hrHeader, "1,Anne,Bern", "2,Bob,Riga", "5,Ed,", "6,Flo,Nice", "7,Gus,Graz", "8,Hal,Pisa")
		plan, changes := s.plan("hr")
		for i, c := range changes {
			if c.Action == "hold" || c.Action == "wait" {
				s.equal("has a reason", c.Reason != "", true)
			}
			if c.Action != "insert" && c.Action != "update" && c.Action != "override" {
				changes[i].Cells = nil
			}
		}
		s.planned(changes, "update 1 city: Oslo>Bern", "override 1 name: Mine>Anne", "exclusion 2", "delete 3", "hold 4",
			"update 5 city: Kyiv>NULL", "insert 7 name: NULL>Gus city: NULL>Graz", "wait 8")
		report := s.run("hr")
		s.equal("couples", plan.Couples, report.Couples)
		s.equal("refresh", plan.Refresh, report.Refresh)
		_, changes = s.plan("hr")
		for _, c := range changes {
			s.equal("is a write", c.Action == "insert" || c.Action == "update" || c.Action == "delete", false)
		}
	})
}

func TestPlanFollowsLookupsIntoRowsThatItWouldInsert(t *testing.T) {
	s := organised(t)
	s.deliver("hr", orgHeader, "1,Ann,C", "4,Di,C")
	plan, _ := s.plan("hr")
	s.counts(plan, "inserted 1, deleted 2", "inserted 1, updated 1, deleted 2")
	s.equal("couples", plan.Couples, s.run("hr").Couples)
}

func TestPlanListsTheGuardsThatWouldStopTheRun(t *testing.T) {
	s := setup(t, personTable, fed("hr", `assert: ["SELECT count(*) = 3 FROM person"]`, people("max_delete: 1, max_update: 0")))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.deliver("hr", hrHeader, "1,Ann,Bern")
	plan, _ := s.plan("hr")
	s.counts(plan, "updated 1, deleted 2")
	s.mentions(strings.Join(plan.Guards, "\n"), "max_delete", "max_update", "count(*) = 3")
	plan, _ = s.plan("hr", couplet.RunOptions{AllowDeletes: true, Force: true})
	s.equal("guards", plan.Guards, []string{})
}

func TestPlanMeetsDeferredConstraints(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD CONSTRAINT one_a_city UNIQUE (city) DEFERRABLE INITIALLY DEFERRED`)
	s.deliver("hr", hrHeader, ann, bob, "3,Cy,Oslo")
	_ = s.rejects(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Plan(ctx, "hr", couplet.RunOptions{}, func(couplet.Change) error { return nil })
		return err
	}, "one_a_city")
}

func TestPlanDoesNotMoveASequencePastTheFeedsIDs(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k serial PRIMARY KEY)`, fed("in", "", things))
	s.deliver("in", "k", "2147483647")
	s.plan("in")
	s.expect(`INSERT INTO thing DEFAULT VALUES RETURNING k`, "1")
}

func TestCallbacksStopPlanAndOverrides(t *testing.T) {
	s := edited(t, "")
	s.deliver("hr", crowd(1, 9)...)
	enough := errors.New("enough")
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Plan(ctx, "hr", couplet.RunOptions{}, func(couplet.Change) error { return enough })
		s.equal("plan's error", errors.Is(err, enough), true)
		err = c.Overrides(ctx, couplet.Selection{}, func(couplet.Difference) error { return enough })
		s.equal("overrides' error", errors.Is(err, enough), true)
		_, err = c.Status(ctx)
		return err
	}))
}
