package service_test

import "testing"

func TestServiceWorksUnderAPublicationOfAllTables(t *testing.T) {
	s := newSite(t, "", hourly)
	s.Exec("CREATE PUBLICATION p FOR ALL TABLES")
	s.start()
	s.awaitRuns(1, "status = 'done'")
	s.deliver(3, "Bern")
	s.api(202, "POST /api/streams/hr/run")
	s.Await("(SELECT count(*) FROM person WHERE city = 'Bern') = 3")
	s.equal(s.Rows(`SELECT relname FROM pg_class c WHERE relnamespace = 'couplet'::regnamespace AND relkind = 'r'
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`), []string(nil))
}
