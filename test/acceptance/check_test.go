package acceptance_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// check returns the errors and the warnings.
func (s *site) check() []couplet.Finding {
	s.t.Helper()
	return slices.DeleteFunc(s.checkWithNotes(), func(f couplet.Finding) bool { return f.Severity == "note" })
}

func (s *site) checkWithNotes() (findings []couplet.Finding) {
	s.t.Helper()
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) (err error) {
		findings, err = c.Check(ctx)
		return err
	}))
	return findings
}

// found checks that the findings of a severity on a line, or on any for 0, name the facts.
func (s *site) found(findings []couplet.Finding, severity string, line int, facts ...string) {
	s.t.Helper()
	var messages []string
	for _, f := range findings {
		if f.Severity == severity && (line == 0 || f.Line == line) {
			messages = append(messages, f.Message)
		}
	}
	if messages == nil {
		s.t.Fatalf("no %s on line %d in: %s", severity, line, fmt.Sprint(findings))
	}
	s.mentions(strings.Join(messages, "\n"), facts...)
}

func TestCheckReportsEveryProblemWithItsLine(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.write("couplet.yaml", `database: ${TEST_DATABASE}
streams:
  hr:
    source: {file: hr.csv}
    couples:
      - {name: a, target: persn, handle: [emp]}
      - name: b
        target: person
        handle: [emp]
        columns:
          emp: emp
          nmae: name
          city: citty
          note: {sql: lowr(name)}
  other:
    source: {file: absent.csv}
`)
	s.deliver("hr", hrHeader, ann)
	findings := s.check()
	s.found(findings, "error", 6, "persn", "did you mean", "person")
	s.found(findings, "error", 12, "nmae", "did you mean", "name")
	s.found(findings, "error", 13, "citty", "did you mean", "city")
	s.found(findings, "error", 14, "lowr")
	s.found(findings, "warning", 0, "absent.csv")
}

func TestCheckWithoutTheFileGoesByTheLastDelivery(t *testing.T) {
	s := staffed(t, "")
	s.justRan = ""
	s.must(os.Remove(s.at("hr.csv")))
	findings := s.check()
	s.found(findings, "warning", 0, "hr.csv")
	s.equal("findings", len(findings), 1)
	s.configure(hr("columns: {name: nmae}"))
	s.found(s.check(), "error", 0, "nmae", "did you mean")
}

func TestCheckWarnsOfAHandleWithoutAnIndex(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int, name text, city text)`, hr(""))
	s.deliver("hr", hrHeader, ann)
	s.found(s.check(), "warning", 3, "person", "emp", "index")
	s.Exec(`CREATE UNIQUE INDEX ON person (emp)`)
	s.equal("findings", s.check(), []couplet.Finding{})
}

func TestCheckPointsOutTwoCouplesOnOneColumn(t *testing.T) {
	s := setup(t, personTable, hr(""), fed("homes", "", homes+"handle: [emp]"))
	s.deliver("hr", hrHeader, ann)
	s.deliver("homes", "emp,city", "1,Bern")
	s.found(s.check(), "warning", 0, "city", "people", "homes")
}

func TestCheckFindsWhatARunWouldRefuse(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD needed text NOT NULL`, fed("hr", `assert: ["SELECT wrong FROM person"]`, people("")))
	s.restrict()(`GRANT SELECT, INSERT, UPDATE ON person TO <role>`)
	s.deliver("hr", hrHeader, ann)
	s.mentions(fmt.Sprint(s.check()), "needed", "GRANT DELETE", "wrong")
}

func TestCheckFindsAChangedHandle(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("hr", "", "name: people, target: person, handle: [id], columns: {id: emp}"))
	s.found(s.check(), "error", 3, "handle")
}
