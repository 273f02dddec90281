package acceptance_test

import "testing"

func TestScanTakesNineBeforeTen(t *testing.T) {
	s := stocked(t, "", stockUpsert)
	s.arrive("10.csv", "1,10")
	s.arrive("9.csv", "1,9")
	s.scan(2)
	s.expect(stockRows, "1|10")
}
