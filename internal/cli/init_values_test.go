package cli

import "testing"

func TestInitDraftsValuesThatRun(t *testing.T) {
	for _, c := range []struct{ typ, feed, rows string }{
		{"date", "k,v\n1,16-07-68\n2,14-02-91\n", "1|1968-07-16; 2|1991-02-14;"},
		{"numeric", "k,v\n1,$400.00\n2,($30.00)\n3,\"$1,200\"\n", "1|400.00; 2|-30.00; 3|1200;"},
		{"numeric", "k;v\n1;1.000 €\n2;-2,50 €\n", "1|1000; 2|-2.50;"},
		{"numeric", "k;v\n1;1.000\n2;2,5\n", "1|1000; 2|2.5;"},
		{"numeric", "k;v\n1;1.000\n2;12.5\n", "1|1.000; 2|12.5;"},
	} {
		t.Run(c.rows, func(t *testing.T) {
			s := bareSite(t, "CREATE TABLE t (k int PRIMARY KEY, v "+c.typ+")", c.feed)
			s.init(0)
			s.couplet(0, "run")
			equal(t, c.rows, s.cells())
		})
	}
}

func TestInitAsksAboutAPointThatMayGroupThousands(t *testing.T) {
	s := bareSite(t, "CREATE TABLE t (k int PRIMARY KEY, v numeric)", "k;v\n1;1.000\n2;250\n3;12.500\n")
	contains(t, s.init(0).stdout, `{decimal: "."} or {thousands: "."}`)
}
