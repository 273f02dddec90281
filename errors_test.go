package couplet_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
)

const (
	guarded = `
  hr:
    source: {file: people.csv}
    assert: ["NOT EXISTS (SELECT FROM person WHERE name = 'Nobody')"]
    couples:
      - {name: people, target: person, handle: [emp_no], max_delete: 1}
`
	threePeople = "emp_no,name\n1,Ada\n2,Grace\n3,Edsger\n"
)

func TestRunAndPlanReturnADataError(t *testing.T) {
	s := newSite(t, guarded)
	must(s.deliver(threePeople))
	for name, c := range map[string]struct {
		content string
		want    couplet.DataError
	}{
		"empty file":     {"", couplet.DataError{Code: couplet.EmptyDelivery}},
		"bad value":      {threePeople + "four,Alan\n", couplet.DataError{Code: couplet.BadRows, Lines: []int64{5}, Column: "emp_no"}},
		"missing column": {"emp_no,other\n1,x\n2,y\n3,z\n", couplet.DataError{Code: couplet.BadHeader, Column: "name"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, runErr := s.deliver(c.content)
			_, planErr := s.Plan(ctx, "hr", couplet.RunOptions{}, nil)
			for _, err := range []error{runErr, planErr} {
				got := errorAs[*couplet.DataError](t, err)
				if got.Code != c.want.Code || got.Source != "people.csv" || got.Column != c.want.Column || c.want.Lines != nil && !slices.Equal(got.Lines, c.want.Lines) {
					t.Errorf("got %#v, want %#v", *got, c.want)
				}
			}
		})
	}
}

func TestARowRefusedAtTheCommitIsADataError(t *testing.T) {
	s := newSite(t, guarded)
	must(s.db.Exec(ctx, `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
		CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON person INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.name = 'Late') EXECUTE FUNCTION refuse()`))
	_, err := s.deliver(threePeople + "4,Late\n")
	if got := errorAs[*couplet.DataError](t, err); got.Code != couplet.RefusedRow || got.Source != "people.csv" {
		t.Errorf("got %#v", *got)
	}
}

func TestAColumnThatNoDeliveryHadIsNoDataError(t *testing.T) {
	s := newSite(t, strings.Replace(guarded, "max_delete: 1", "columns: {emp_no: emp_no, name: nmae}", 1))
	_, err := s.deliver(threePeople)
	if _, isData := errors.AsType[*couplet.DataError](err); err == nil || isData {
		t.Errorf("got %#v, want an error that does not put the file at fault", err)
	}
}

func TestRunReturnsAGuardError(t *testing.T) {
	s := newSite(t, guarded)
	must(s.deliver(threePeople))
	report, err := s.deliver("emp_no,name\n1,Ada\n")
	guard := errorAs[*couplet.GuardError](t, err)
	if !slices.Equal(report.Guards, []string{guard.Message}) || !strings.Contains(guard.Hint, "--allow-deletes") {
		t.Errorf("got %#v, and the report lists %q", *guard, report.Guards)
	}
}

func TestErrorsOfTheMergeHaveTheirCodes(t *testing.T) {
	s := newSite(t, guarded)
	must(s.deliver(threePeople))
	_, err := s.deliver("emp_no,name\n1,Ada\n")
	if got := errorAs[*couplet.GuardError](t, err); got.Code != couplet.MaxDelete || got.Couple != "people" {
		t.Errorf("too many deletes: got %#v", *got)
	}
	_, err = s.deliver(threePeople + "4,Nobody\n")
	if got := errorAs[*couplet.GuardError](t, err); got.Code != couplet.Assert || got.Couple != "" {
		t.Errorf("a false assertion: got %#v", *got)
	}
	_, err = s.deliver(threePeople + "4,Alan\n4,Barbara\n")
	if got := errorAs[*couplet.DataError](t, err); got.Code != couplet.DuplicateHandle || got.Source != "people.csv" || !slices.Equal(got.Lines, []int64{5, 6}) {
		t.Errorf("a duplicate handle: got %#v", *got)
	}
}

func TestReleaseLeavesACellThatTheTargetRefuses(t *testing.T) {
	s := newSite(t, guarded)
	must(s.deliver(threePeople))
	must(s.db.Exec(ctx, "UPDATE person SET name = 'Ada L.' WHERE emp_no = 1; ALTER TABLE person ADD CHECK (name <> 'Ada')"))
	got := must(s.Release(ctx, couplet.ReleaseOptions{Stream: "hr", Couple: "people", All: true})).Release
	if got.Done != 0 || got.Left != 1 || !strings.Contains(got.Items[0].Reason, "person_name_check") {
		t.Errorf("got %#v", *got)
	}
}

func TestADirectoryKeepsTheTypeOfAFilesError(t *testing.T) {
	s := newSite(t, strings.Replace(guarded, "{file: people.csv}", "{directory: in, settle: 0s}\n    load: snapshot", 1))
	s.write("in/1.csv", threePeople)
	s.write("in/2.csv", "emp_no,name\n1,Ada\n")
	_, err := s.Run(ctx, "hr", couplet.RunOptions{})
	_ = errorAs[*couplet.GuardError](t, err)

	s.write("in/2.csv", threePeople+"four,Alan\n")
	watching, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	check(s.Watch(watching, "hr", couplet.WatchOptions{OnEvent: func(e couplet.Event) {
		if e.Kind == couplet.EventStopped {
			err = e.Err
			stop()
		}
	}}))
	if got := errorAs[*couplet.DataError](t, err); got.Code != couplet.BadRows || got.Source != "2.csv" || strings.Count(err.Error(), "2.csv") != 1 {
		t.Errorf("got %#v: %v", *got, err)
	}
}
