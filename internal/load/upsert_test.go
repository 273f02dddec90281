package load

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/testdb/seed"
)

func (f *fixture) upsert(deletedWhen string, key ...string) *fixture {
	f.config.Load, f.config.Key, f.config.DeletedWhen = config.Upsert, key, deletedWhen
	return f
}

// requiredColumn is the limits of a column that is copied to a NOT NULL one.
func requiredColumn(name string) map[string][]catalog.Column {
	return map[string][]catalog.Column{name: {{Name: name, NotNull: true}}}
}

// eachTable runs a test on each route by which the columns k and v are written.
func eachTable(t *testing.T, test func(t *testing.T, f *fixture)) {
	for name, start := range map[string]func(t *testing.T) *fixture{
		"managed": func(t *testing.T) *fixture { return newFixture(t) },
		"constrained": func(t *testing.T) *fixture {
			f := newFixture(t).upsert("", "k").types("k", "integer")
			f.load("k,v,op\n", 0, 0)
			f.Exec("CREATE UNIQUE INDEX ON couplet_data.s (k, v)")
			return f
		},
		"keyed":   func(t *testing.T) *fixture { return userMade(t, "CREATE TABLE t (k integer PRIMARY KEY, v text)") },
		"keyless": func(t *testing.T) *fixture { return userMade(t, "CREATE TABLE t (id serial, k integer, v text)") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t).upsert("op = 'D'", "k").types("k", "integer"))
		})
	}
}

func TestUpsertAgreesWithAMap(t *testing.T) {
	observer := lowerThresholds(t, map[string]int64{"upsert_by_join": 7})
	eachTable(t, func(t *testing.T, f *fixture) {
		f.observer = observer
		random, model, versions := seed.Rand(t, 0), map[int]string{}, map[string]string{}
		for step := range 40 {
			before, text, keys := maps.Clone(model), "k,v,op\n", random.Perm(12)
			if f.opts.Whole, f.opts.Full = step%7 == 6, step%5 == 4; f.opts.Whole {
				keys = keys[:1+random.IntN(11)]
				clear(model)
			} else {
				keys = each(make([]int, (15+step*random.IntN(9))%16), func(int) int { return random.IntN(12) })
			}
			for _, k := range keys {
				if v := fmt.Sprint("v", random.IntN(2)); random.IntN(4) > 0 {
					text, model[k] = text+fmt.Sprintf("%0*d,%s,U\n", 1+random.IntN(3), k, v), v
				} else {
					text += fmt.Sprintf("%d,,D\n", k)
					delete(model, k)
				}
			}
			only := func(in, notIn map[int]string, pattern string) (rows []string) {
				for k, v := range in {
					if notIn[k] != v {
						rows = append(rows, fmt.Sprintf(pattern, k, v))
					}
				}
				return rows
			}
			added, removed := only(model, before, "%d|%s|U"), only(before, model, "%d|%s|U")
			if o := f.load(text, int64(len(added)), int64(len(removed))); o.loader.table.Managed {
				f.same(o.added, added...)
				f.same(o.removed, removed...)
			}
			f.holds("k, v", only(model, nil, "%d|%s")...)
			last := maps.Clone(versions)
			clear(versions)
			for _, row := range f.Rows("SELECT concat(k, ' ', v, '@', xmin) FROM " + f.name.SQL()) {
				content, version, _ := strings.Cut(row, "@")
				if versions[content] = version; last[content] != "" && last[content] != version {
					f.t.Fatalf("step %d wrote the unchanged row %s", step, content)
				}
			}
		}
	})
}

func TestUpsertBadRows(t *testing.T) {
	eachTable(t, func(_ *testing.T, f *fixture) {
		f.refuse("k,v,op\n1,a,U\n,b,U\n", "line 3", `"k"`, "the key must have a value")
		f.refuse("v,op\na,U\n", `no column "k", which key needs`)
		f.refuse("k,v\n1,a\n", "deleted_when", `"op"`)

		f.config.MaxRejects = 5
		f.opts.Limits = requiredColumn("v")
		f.load("k,v,op\n1,a,U\n2,b,U\n3,c,U\n4,d,U\n5,,U\n", 4, 0)
		f.load("k,v,op\n1,,D\n2,,U\n", 0, 1)
		f.same(f.Rows("SELECT raw FROM couplet.rejects"), "5,,U", "2,,U")

		f.opts.Whole = true
		f.load("k,v,op\n2,,U\n3,c,U\n", 0, 1)
		f.load("k,v,op\nx,b,U\n3,,D\n6,f,U\n", 1, 1)
		f.holds("k, v", "2|b", "6|f")
	})
}

func TestWholeHasNoOrderAndIsNotEmpty(t *testing.T) {
	eachTable(t, func(_ *testing.T, f *fixture) {
		f.opts.Whole = true
		for added := range int64(2) {
			f.refuse("k,v,op\n7,a,U\n1,a,U\n07,b,U\n", `the key "7" has 2 different rows`)
			f.load("k,v,op\n1,a,U\n1,a,U\n", 1-added, 0)
		}
		f.refuse("k,v,op\n", "allow_empty")
		f.refuse("", "allow_empty")
		f.opts.Whole = false
		f.load("", 0, 0)
		f.opts.Whole, f.config.AllowEmpty = true, true
		f.load("k,v,op\n", 0, 1)
	})
}

func TestUpsertScopeIsPartOfTheKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t).upsert("", "k")
	f.scope("tenant=a").load("", 0, 0)
	f.load("k,v\n1,x\n2,x\n", 2, 0)
	f.scope("tenant=b").load("k,v\n1,y\n2,y\n", 2, 0)
	f.opts.Whole = true
	f.load("k,v\n1,z\n", 1, 2)
	f.holds("tenant, k, v", "a|1|x", "a|2|x", "b|1|z")
}

func TestChangesOfKeyAndLoad(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.load("k,v\n1,a\n1,b\n", 2, 0)
	f.upsert("", "k").refuse("k,v\n2,c\n", `the key ("k") does not fit`, "(k)=(1)")
	f.upsert("", "k", "v").load("k,v\n2,c\n", 1, 0)
	f.upsert("", "n").refuse("k,v,n\n2,c,1\n", "no value for it")
	f.opts.Whole = true
	f.upsert("", "k").load("k,v\n1,a\n2,c\n", 2, 3)

	f.config.Load, f.config.Key = config.Snapshot, nil
	if o := f.load("k,v\n1,a\n1,b\n", 2, 2); o.loader.staged() {
		t.Error("the key's index outlived the upsert")
	}
}

func TestEqualRowOfAFileArrivesToOverwrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t).upsert("", "k")
	f.config.Couples[0].Columns = []config.Mapping{{Column: "v", LocalEdits: config.Overwrite}}
	f.load("k,v\n1,a\n2,b\n", 2, 0)
	f.load("k,v\n1,a\n", 0, 0)
	f.config.Source.File = "f.csv"
	f.load("k,v\n1,a\n", 1, 1)
}

func TestIncrementReadsOnlyItsRows(t *testing.T) {
	t.Parallel()
	rows := func(first, end int, v string) string {
		text := []byte("k,v\n")
		for k := first; k < end; k++ {
			text = fmt.Appendf(text, "%d,%s\n", k, v)
		}
		return string(text)
	}
	for _, f := range []*fixture{newFixture(t), userMade(t, "CREATE TABLE t (k text PRIMARY KEY, v text)")} {
		f.upsert("", "k").load(rows(0, 60_000, "a"), 60_000, 0)
		f.load(rows(0, 60_001, "a"), 1, 0)
		f.conn = f.Connect() // whose counters start at zero
		f.after = func(tx pgx.Tx, _ *outcome) {
			f.same(f.strings(tx, fmt.Sprintf(`SELECT (seq_tup_read + idx_tup_fetch < 500)::text FROM pg_stat_xact_user_tables WHERE relid = '%s'::regclass`, f.name.SQL())), "true")
		}
		f.load(rows(59_981, 60_011, "b"), 30, 20)
	}
}

func TestRejectedRecordKeepsItsRowInAUserMadeTable(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"PRIMARY KEY", ""} {
		f := userMade(t, "CREATE TABLE t (y integer, k integer "+key+", v integer CHECK (v > 0))").scope("y")
		f.config.MaxRejects, f.config.Couples[0].Handle = 5, []string{"k"}
		f.load("y,k,v\n1,1,1\n1,2,1\n1,3,1\n1,4,1\n2,5,1\n2,6,1\n", 6, 0)
		f.load("y,k,v\n1,1,x\n1,2,-1\n1,3,1\n", 0, 1)
		f.load("y,k,v\n1,x,1\n1,3,2\n2,5,1\n", 1, 2)
		f.load("y,k,v\n1,1,1,1\n1,3,2\n", 0, 0)
		f.holds("k, v", "1|1", "2|1", "3|2", "5|1")
	}
}

func TestUpsertUpdatesWhatItCanInAUserMadeTable(t *testing.T) {
	t.Parallel()
	f := userMade(t, `CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY, k text PRIMARY KEY, code text UNIQUE, note text)`).upsert("op = 'D'", "k")
	f.load("id,k,code,op\n1,a,x,U\n2,b,y,U\n3,c,z,U\n", 3, 0)
	f.Exec("UPDATE t SET note = 'local'")
	// The first row changes its key but keeps its code, and the second changes a column that no update can.
	f.load("id,k,code,op\n99,a,,D\n1,d,x,U\n4,b,y,U\n3,c,old,U\n3,c,new,U\n", 3, 3)
	f.holds("*", "1|d|x|local", "4|b|y|NULL", "3|c|new|local")
	f.same(f.Rows("INSERT INTO t (k) VALUES ('e') RETURNING id"), "5")
}

func TestUpsertOfAPartitionedTable(t *testing.T) {
	t.Parallel()
	f := userMade(t, `CREATE TABLE t (year integer, k integer, v integer) PARTITION BY LIST (year);
		CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)`).upsert("", "k")
	f.load("year,k,v\n1,1,0\n1,2,0\n2,3,0\n2,4,0\n", 4, 0)
	f.load("year,k,v\n2,2,1\n", 1, 1)
	// The rows 1 and 3 have the same address, each in its own partition.
	f.config.MaxRejects, f.opts.Whole = 1, true
	f.load("year,k,v\n1,1,x\n2,2,1\n2,4,0\n", 0, 1)
	f.holds("*", "1|1|0", "2|2|1", "2|4|0")
}
