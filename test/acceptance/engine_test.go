package acceptance_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestRejectedRowStaysWhenItIsReadThroughAFunction(t *testing.T) {
	for name, definition := range map[string]string{
		"quoted SQL":   `LANGUAGE sql STABLE AS 'SELECT emp, name FROM couplet_data.hr'`,
		"standard SQL": `LANGUAGE sql STABLE BEGIN ATOMIC SELECT emp, name FROM couplet_data.hr; END`,
		"PL/pgSQL":     `LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE 'SELECT emp, name FROM couplet_' || 'data.hr'; END $$`,
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable, fed("hr", "max_rejects: 1, columns: {emp: {type: integer}}"),
				stream("app", "source: none", people(`from: {query: "SELECT * FROM staff()"}`)))
			s.sync("hr", hrHeader, ann, bob, cy)
			s.Exec("CREATE FUNCTION staff() RETURNS TABLE (emp int, name text) " + definition)
			s.run("app")

			s.sync("hr", hrHeader, ann, "2x,Bob,Rome", cy)
			s.counts(s.run("app"), "waiting 1")
			s.expect(emps, "1", "2", "3")

			s.sync("hr", hrHeader, ann, cy)
			s.counts(s.run("app"), "deleted 1")
		})
	}
}

func TestPlanShowsTheParentsThatTheRunInserts(t *testing.T) {
	s := setup(t, `CREATE TABLE person (id int PRIMARY KEY, emp int NOT NULL UNIQUE, boss_id int REFERENCES person)`,
		hr("columns: {id: id, emp: emp, boss_id: {lookup: person, by: {emp: boss}}}"))
	s.deliver("hr", "id,emp,boss", "30,3,2", "20,2,1", "10,1,", "40,4,5", "50,5,4")
	_, changes := s.plan("hr")
	var planned []string
	for _, change := range changes {
		for _, cell := range change.Cells {
			if cell.Column == "boss_id" && cell.After != nil {
				planned = append(planned, change.Handle[0]+"|"+*cell.After)
			}
		}
	}
	s.equal("planned parents", planned, []string{"2|10", "3|20", "4|50", "5|40"})
	s.run("hr")
	s.expect("SELECT emp, boss_id FROM person WHERE boss_id IS NOT NULL", planned...)
}

// Each commit goes through all of a session's temporary tables, so with many of them each stream is slower than the last.
func TestTemporaryTablesDoNotAccumulateOverStreams(t *testing.T) {
	const count = 20
	var schema string
	var streams []string
	for i := range count {
		schema += fmt.Sprintf("CREATE TABLE t%d (k int PRIMARY KEY, v text);", i)
		streams = append(streams, stream(fmt.Sprint("s", i), "source: {file: feed.csv}", fmt.Sprintf("name: c, target: t%d, handle: [k]", i)))
	}
	s := setup(t, schema, streams...)
	s.deliver("feed", "k,v", "1,a", "2,b")
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		for i := range count {
			if _, err := c.Run(ctx, fmt.Sprint("s", i), couplet.RunOptions{}); err != nil {
				return err
			}
			tables, err := strconv.Atoi(s.Rows("SELECT count(*) FROM pg_class WHERE relpersistence = 't' AND relkind = 'r'")[0])
			if err != nil || tables == 0 || tables > 25 {
				return fmt.Errorf("after %d streams the session has %d temporary tables (%w)", i+1, tables, err)
			}
		}
		return nil
	}))
}
