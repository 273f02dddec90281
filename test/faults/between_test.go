//go:build long && linux

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

const laterBinEnv = "COUPLET_LATER_PG_BIN"

// ahead returns the states after the second and a third delivery, and goes back to before the second.
func (s *scenario) ahead() (second, third []string) {
	restore := s.keep()
	s.couplet(0, "run")
	second = s.state()
	s.sql("postgres", "CREATE DATABASE erp_before TEMPLATE erp")
	s.deliver(2)
	s.couplet(0, "run")
	third = s.state()
	s.sql("postgres", "DROP DATABASE erp WITH (FORCE)", "ALTER DATABASE erp_before RENAME TO erp")
	restore()
	s.deliver(1)
	return second, third
}

// follow runs both deliveries, and does something before each.
func (s *scenario) follow(second, third []string, meanwhile func()) {
	meanwhile()
	s.couplet(0, "run")
	s.equal("after the second delivery", s.state(), second)
	s.deliver(2)
	meanwhile()
	s.couplet(0, "run")
	s.equal("after the third delivery", s.state(), third)
}

func TestVacuumFullBetweenRuns(t *testing.T) {
	eachSource(t, localpg.Options{}, func(s *scenario) {
		s.prepare(s.url, "")
		second, third := s.ahead()
		s.follow(second, third, func() { s.sql("work", "CLUSTER person USING person_pkey", "VACUUM FULL") })
	})
}

func TestFailedRunsBetweenRuns(t *testing.T) {
	eachSource(t, localpg.Options{}, func(s *scenario) {
		s.prepare(s.url, "")
		second, third := s.ahead()
		s.follow(second, third, func() {
			for _, trigger := range []string{"TRIGGER t BEFORE INSERT ON person", "TRIGGER t AFTER INSERT ON person", "CONSTRAINT TRIGGER t AFTER INSERT ON person INITIALLY DEFERRED"} {
				s.sql("work", `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not today'; END $$;
					CREATE `+trigger+` FOR EACH ROW EXECUTE FUNCTION refuse()`)
				s.mentions(s.couplet(1, "run"), "not today")
				s.sql("work", "DROP FUNCTION refuse CASCADE")
			}
		})
	})
}

func TestRestoreIntoALaterVersion(t *testing.T) {
	bin := os.Getenv(laterBinEnv)
	if bin == "" {
		t.Fatalf("set %s to the directory of the programs of a later major version of PostgreSQL", laterBinEnv)
	}
	eachSource(t, localpg.Options{}, func(s *scenario) {
		s.prepare(s.url, "")
		second, third := s.ahead()
		later, before := newLab(s.T, localpg.Options{Bin: bin}), s.state()
		const major = "SELECT current_setting('server_version_num')::int / 10000"
		if from, to := s.sql("postgres", major)[0], later.sql("postgres", major)[0]; to <= from {
			s.Fatalf("%s has version %s, which is not later than %s", laterBinEnv, to, from)
		}
		later.sql("postgres", "CREATE DATABASE work")
		later.sql("work", "CREATE TABLE shifts_the_oids ()")
		dump := filepath.Join(s.dir, "dump")
		for _, args := range [][]string{
			{"pg_dump", "--format=custom", "--file", dump, s.url("work")}, {"pg_restore", "--exit-on-error", "--dbname", later.url("work"), dump},
		} {
			if out, err := exec.Command(later.server.Program(args[0]), args[1:]...).CombinedOutput(); err != nil {
				s.Fatalf("%s: %v\n%s", args[0], err, out)
			}
		}
		later.dir, later.env = s.dir, []string{"DATABASE_URL=" + later.url("work"), s.env[1]}
		moved := &scenario{lab: later, kind: s.kind}
		s.equal("after the restore", moved.state(), before)
		later.sql("work", "SELECT FROM couplet.couple('hr')")
		later.couplet(0, "run")
		s.equal("after the second delivery", moved.state(), second)
		s.deliver(2)
		later.couplet(0, "run")
		s.equal("after the third delivery", moved.state(), third)
	})
}
