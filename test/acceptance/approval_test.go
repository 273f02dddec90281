package acceptance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func (s *site) detail(id int64) (detail *couplet.RunDetail) {
	s.t.Helper()
	s.must(s.call(func(ctx context.Context, c *couplet.Client) (err error) {
		detail, err = c.RunDetail(ctx, id)
		return err
	}))
	return detail
}

// sampled spells a run's sample, as in "update 1 city: Oslo > Rome".
func (s *site) sampled(id int64) (lines []string) {
	for _, change := range s.detail(id).Changes {
		line := change.Action + " " + strings.Join(change.Handle, ",")
		for _, cell := range change.Cells {
			line += fmt.Sprintf(" %s: %s > %s", cell.Column, spelled(cell.Before), spelled(cell.After))
		}
		lines = append(lines, line)
	}
	return lines
}

// stopped runs a stream that a guard must stop, and returns the options that approve it.
func (s *site) stopped(stream, guard string, options ...couplet.RunOptions) couplet.RunOptions {
	s.t.Helper()
	report, _ := s.try(stream, options...)
	s.mentions(strings.Join(report.Guards, ""), guard)
	return couplet.RunOptions{Approve: report.ID}
}

func TestARunKeepsASampleOfItsChanges(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("UPDATE person SET name = 'Bobby' WHERE emp = 2")
		report := s.sync("hr", hrHeader, "1,Ann,Rome", "2,Rob,Rome", "4,Di,")
		s.equalInAnyOrder("sample", s.sampled(report.ID),
			[]string{"update 1 city: Oslo > Rome", "override 2 name: Bobby > Rob", "delete 3", "insert 4 name: NULL > Di city: NULL > NULL"})
	})
}

func TestSamplesAreBounded(t *testing.T) {
	s := setup(t, personTable, hr(""))
	first := s.sync("hr", crowd(1, 6000)...)
	s.equal("rows of a first load", len(s.sampled(first.ID)), 10)
	s.Exec(`WITH more AS (INSERT INTO couplet.runs (stream, command, status, started_at) SELECT 'hr', 'run', 'done', now() FROM generate_series(1, 150) RETURNING id)
		INSERT INTO couplet.run_details (run_id, stream) SELECT id, 'hr' FROM more`)
	s.equal("rows of an update", len(s.sampled(s.sync("hr", numbered(hrHeader, "#,Name #,Rome", 1, 6000)...).ID)), 10)
	s.expect("SELECT count(*) FROM couplet.run_details", "100")
}

func TestAnApprovalIsForOneDelivery(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", crowd(1, 40)...)
		s.deliver("hr", crowd(1, 20)...)
		approval := s.stopped("hr", "max_delete", couplet.RunOptions{Full: true})
		s.equal("first affected row", s.sampled(approval.Approve)[0], "leave 21 name: Name 21 > NULL city: Oslo > NULL")

		s.deliver("hr", crowd(21, 40)...)
		s.failsWith("hr", approval, "the approval is for the delivery of run")
		shuffled := crowd(1, 20)
		slices.Reverse(shuffled[1:])
		s.deliver("hr", shuffled...)
		s.counts(s.run("hr", approval), "deleted 20")
		s.equal("approvable", s.detail(approval.Approve).Approvable, false)
		s.failsWith("hr", approval, "cannot be approved")
	})
}

func TestEachGuardNeedsItsOwnApproval(t *testing.T) {
	s := setup(t, personTable, fed("hr", `assert: ["SELECT count(*) <> 2 FROM person"]`, people("max_delete: 0, max_update: 0")))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.deliver("hr", hrHeader, ann, "2,Bob,Oslo")
	approval := s.stopped("hr", "max_update", s.stopped("hr", "max_delete"))
	s.equal("affected rows", s.sampled(approval.Approve), []string{"update 2 city: Rome > Oslo"})
	s.counts(s.run("hr", s.stopped("hr", "assert", approval)), "updated 1, deleted 1")
	s.justRan = ""
}

func TestAnApprovalOfLocalDeletesDoesNotCoverMore(t *testing.T) {
	s := staffed(t, "max_delete: 0")
	s.Exec("DELETE FROM person WHERE emp = 1")
	approval := s.stopped("hr", "1 of the 3")
	s.equal("affected rows", s.sampled(approval.Approve), []string{"vanish 1 name: NULL > Ann city: NULL > Oslo"})
	s.Exec("DELETE FROM person WHERE emp = 2")
	s.run("hr", s.stopped("hr", "2 of the 3", approval))
	s.differs("exclusion 1", "exclusion 2")
}

func TestAnApprovalInADirectoryIsForOneFile(t *testing.T) {
	s := flowing(t, stockSchema, flow("", stockUpsert+", protocol: bulk", stockCouple+", max_insert: 1"))
	s.arrive("1.csv", "1,1")
	s.arrive("2.csv", "2,1", "3,1")
	s.arrive("3.csv", "4,1", "5,1")
	s.stopped("flow", "2 to the 3", s.stopped("flow", "2 to the 1"))
	s.expect("SELECT sku FROM stock", "1", "2", "3")
}
