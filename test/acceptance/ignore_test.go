package acceptance_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// storingSecrets lists the tables of Couplet's that have the word secret.
func (s *site) storingSecrets() (tables []string) {
	for _, table := range s.Rows("SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text LIKE 'couplet%'") {
		if strings.Contains(strings.Join(s.Rows("SELECT t::text FROM "+table+" t"), ""), "secret") {
			tables = append(tables, table)
		}
	}
	return tables
}

func TestIgnoredColumnsAreNeverStored(t *testing.T) {
	const header = "emp,Pass Word,name,city"
	s := setup(t, personTable, fed("hr", "ignore: [password, fax], max_rejects: 5", people("")))
	report := s.sync("hr", header, "1,secret1,Ann,Oslo", `2,secret2,"",`, "x,secret3,Cy,Lima", "4,secret4,Di", `5,"secret"5,Ed,Rome`)
	s.equal("rejected", report.Refresh.Rejected, int64(3))
	s.expect(everyone, "1|Ann|Oslo", "2||NULL")
	s.expect("SELECT line FROM couplet.rejects", "4", "5", "6")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)

	report = s.sync("hr", header, "1,other1,Ann,Oslo", `2,other2,"",Rome`)
	s.equal("added", report.Refresh.Added, int64(1))
	s.counts(s.sync("hr", hrHeader, ann, bob), "updated 1")
}

func TestIgnoringAStoredColumnDropsIt(t *testing.T) {
	s := setup(t, personTable, fed("hr", "max_rejects: 1", people("columns: {emp: emp, name: name, city: city}")))
	s.sync("hr", hrHeader+",ssn", ann+",secret1", bob+",secret2", "x,Cy,Lima,secret3")
	s.Exec("UPDATE person SET name = 'Anna' WHERE emp = 1")
	s.equal("stored", len(s.storingSecrets()) > 0, true)

	s.configure(fed("hr", "max_rejects: 1, ignore: [SSN, city]", people("columns: {emp: emp, name: name}")))
	s.sync("hr", hrHeader+",ssn", "1,Annie,Bern,secret1", "2,Rob,Bern,secret2")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.expect(everyone, "1|Anna|Oslo", "2|Rob|Rome")

	s.configure(fed("hr", "", people("columns: {emp: emp, name: name, note: ssn}")))
	s.run("hr")
	s.expect("SELECT name, note FROM person", "Anna|secret1", "Rob|secret2")
}

func TestIgnoreRefusesMistakes(t *testing.T) {
	s := setup(t, personTable, fed("hr", "ignore: [pasword]", people("")))
	s.deliver("hr", hrHeader+",password", ann+",secret")
	s.fails("hr", `no column "pasword"`, `did you mean "password"`)
	s.configure(fed("hr", "ignore: [emp, name, city, password]", people("")))
	s.fails("hr", "no column that is not under ignore")
	s.configure(fed("hr", "ignore: [city]", people("columns: {emp: emp, city: city}")))
	_, err := s.try("hr")
	s.mentions(err.Error(), `the couple people uses "city"`)
}

func TestIgnoreWithoutAHeader(t *testing.T) {
	s := setup(t, personTable, stream("hr", "source: {file: hr.csv, header: false}, columns: {emp: null, pin: null, name: null}, ignore: [pin]", people("")))
	s.sync("hr", "1,secret,Ann")
	s.expect(everyone, "1|Ann|NULL")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
}

func TestIgnoreByAnotherName(t *testing.T) {
	s := setup(t, personTable, stream("hr", `source: {file: hr.csv, header_rows: 2}, columns: {pw: {from: "Pass 1"}}, ignore: [pin, pw]`, people("")))
	s.sync("hr", "emp,name,pin,Pass 1", "no.,,(hashed),", "1,Ann,secret,secret")
	s.expect(everyone, "1|Ann|NULL")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
}

func TestIgnoreWithACursor(t *testing.T) {
	s := setup(t, erpSchema+"ALTER TABLE erp ADD pin text DEFAULT 'secret'; INSERT INTO erp VALUES (1, 'Ana'), (2, 'Ben')",
		stream("erp", erpSource("table: erp, cursor: at")+", load: upsert, key: [id], ignore: [pin]", erpCouple))
	s.counts(s.run("erp"), "inserted 2")
	s.Exec("UPDATE erp SET name = 'Anna', at = now() WHERE id = 1; DELETE FROM erp WHERE id = 2")
	s.counts(s.run("erp"), "updated 1")
	s.counts(s.run("erp", couplet.RunOptions{Full: true}), "deleted 1")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
}
