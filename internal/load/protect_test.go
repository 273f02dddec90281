package load

import "testing"

func TestProtectRejectedSortsCandidates(t *testing.T) {
	t.Parallel()
	f := userMade(t, `CREATE EXTENSION citext; CREATE DOMAIN required AS integer NOT NULL;
		CREATE TABLE t (region citext, year integer, k required, v required)`).scope("region", "year")
	f.config.MaxRejects = 9
	const header, good = "region,year,k,v\n", "north,1,9,1\nnorth,2,9,1\nsouth,1,9,1\n"
	// The candidates are numbered by their keys. The fourth has no slice.
	const candidates = `SELECT format('(0,%s)', k)::tid AS id, slice::jsonb, 100 / k AS key_1 FROM (VALUES
		(1, '{"region": "North", "year": 1}'), (2, '{"region": "north", "year": 2}'), (3, '{"region": "south", "year": 1}'), (4, '{}')) c (k, slice)`
	expect := func(bad string, keys []string, want ...string) {
		t.Helper()
		_, err := f.tryData(csv(header + good + bad))
		f.must(err)
		f.same(f.Rows("SELECT (id::text::point)[1], certain::text FROM couplet.protect_rejected(1, $1, $2, '{k}')", candidates, keys), want...)
	}
	key := []string{"100 / nullif(t.k, 7)"}
	expect("", key)
	expect("south,1,2,x\n", key, "2|true")
	expect("south,1,2,x\n", []string{}, "3|false", "4|false")
	expect("NORTH,01,x,1\n", key, "1|false", "4|false")
	expect("north,x,x,1\n", key, "1|false", "2|false", "4|false")
	expect("north,2,7,x\n", key, "2|false", "4|false")
	expect("north,2,0,x\nsouth,1,3,x\nsouth,1,4,x\n", key, "2|false", "3|true", "4|true")
	expect("too,many,cells,for,it\nsouth,1,3,x\n", key, "1|false", "2|false", "3|true", "4|false")
	expect("", key)
}

func TestEarlierRejectsOfAnUpsertProtectNothing(t *testing.T) {
	eachTable(t, func(_ *testing.T, f *fixture) {
		f.config.MaxRejects, f.opts.Whole = 5, true
		f.load("k,v,op\n1,a,U\n2,b,U\n3,c,U\nx,d,U\n", 3, 0)
		f.opts.Limits = requiredColumn("v")
		f.load("k,v,op\n1,a,U\n2,,U\n", 0, 1)
		f.holds("k", "1", "2")
	})
}
