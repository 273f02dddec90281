package acceptance_test

import "testing"

const timedThing = `CREATE TABLE thing (k int PRIMARY KEY, at timestamptz);`

func TestTheRolesTimeZoneMovesNoTime(t *testing.T) {
	for zone, want := range map[string]string{"DEFAULT": "12:00", "'America/Lima'": "17:00"} {
		t.Run(zone, func(t *testing.T) {
			s := setup(t, timedThing, fed("in", "", things))
			s.Exec("ALTER DATABASE " + s.Value("SELECT current_database()") + " SET timezone TO " + zone)
			s.restrict()(`GRANT ALL ON thing TO <role>; ALTER ROLE <role> SET timezone = 'Asia/Tokyo'`)
			s.sync("in", "k,at", "1,2027-03-01 12:00")
			s.expect(`SELECT to_char(at AT TIME ZONE 'UTC', 'HH24:MI') FROM thing`, want)
			for _, url := range []string{s.URL, s.URL + "&options=-ctimezone%3DAsia/Dubai"} {
				s.url = url
				s.counts(s.run("in"), "")
			}
		})
	}
}

func TestAnInferredTimeZoneNeverReplacesAnother(t *testing.T) {
	s := setup(t, timedThing, fed("in", "timezone: Europe/Oslo", things))
	s.restrict()(`GRANT ALL ON thing TO <role>; ALTER ROLE <role> SET timezone = 'Asia/Tokyo'`)
	s.sync("in", "k,at", "1,2027-03-01 12:00")
	s.configure(fed("in", "", things))
	s.misconfigured("in", "timezone: Europe/Oslo")
}
