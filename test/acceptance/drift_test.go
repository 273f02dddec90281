package acceptance_test

import "testing"

func TestDriftIsNeverRejected(t *testing.T) {
	s := setup(t, personTable, fed("hr", "max_rejects: 10", people("")))
	s.sync("hr", hrHeader, ann, bob)
	s.counts(s.sync("hr", "City,EMP,name", "Oslo,1,Ann", "Rome,2,Bob"), "")
	s.deliver("hr", "emp,name", "1,Ann", "2,Bob")
	s.fails("hr", "city")
	s.deliver("hr", "emp,name,town", ann, bob)
	s.fails("hr", "city")
	s.counts(s.sync("hr", hrHeader+",Shoe size", ann+",38", bob+",44"), "")
	s.expect("SELECT shoe_size FROM couplet_data.hr", "38", "44")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")
}
