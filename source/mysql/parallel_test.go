package mysql_test

import (
	"context"
	"net/url"
	"slices"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/mysqltest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

// readAll checks that the table t, of a key and the numbers 1 to 1000, arrives whole. It returns the number of readers.
func readAll(t *testing.T, url string, parallel int) int {
	t.Helper()
	data, sets := extract(t.Context(), t, url, database.Options{Table: "t", Parallel: parallel})
	defer data.Close()
	return checkWhole(t, sets)
}

func checkWhole(t *testing.T, sets []source.RecordSet) int {
	t.Helper()
	var numbers []string
	for _, set := range sets {
		rows, err := drain(set, 2)
		must(t, err)
		for _, row := range rows {
			numbers = append(numbers, row[len(row)-4:])
		}
	}
	slices.Sort(numbers)
	if all, distinct := len(numbers), len(slices.Compact(numbers)); all != 1000 || distinct != 1000 {
		t.Fatalf("got %d rows, %d distinct, want 1000", all, distinct)
	}
	return len(sets)
}

func keyed(t *testing.T, definition, key string) *mysqltest.DB {
	return mysqltest.New(t, "CREATE TABLE t (k "+definition+"; INSERT INTO t SELECT "+key+", 1000 + seq FROM "+mysqltest.Numbers(3)+"; ANALYZE TABLE t")
}

func TestKeysThatSplit(t *testing.T) {
	for _, c := range []struct {
		definition, key string
		readers         int
	}{
		{"bigint unsigned PRIMARY KEY, n int)", "18446744073709551615 - seq", 4},
		{"decimal(30, 2) PRIMARY KEY, n int)", "-100000000000000000000 - seq / 100", 4},
		{"varchar(20) CHARSET latin1 PRIMARY KEY, n int)", `concat(elt(1 + seq % 4, 'é''', 'E\\', 'z?', 'Ö'), seq)`, 4},
		{"varchar(20) PRIMARY KEY, n int)", "concat(elt(1 + seq % 4, 'a', 'B', 'é', ''''), seq)", 4},
		{"binary(16) PRIMARY KEY, n int)", "left(unhex(sha2(seq, 256)), 16)", 4},
		{"int, n int, PRIMARY KEY (k, n))", "seq % 2", 3},
		{"enum('b', 'a'), n int, PRIMARY KEY (k, n))", "1 + seq % 2", 1},
		{"int, n int)", "NULL", 1},
		{"int PRIMARY KEY, n int) ENGINE MyISAM", "seq", 1},
	} {
		db := keyed(t, c.definition, c.key)
		_, sets := extract(t.Context(), t, db.URL, database.Options{Table: "t", Parallel: 4})
		if c.readers > 1 {
			db.Exec("DELETE FROM t") // The readers have their snapshots already.
		}
		if got := checkWhole(t, sets); got != c.readers {
			t.Errorf("%s has %d readers, want %d", c.definition, got, c.readers)
		}
	}
}

func TestOneReaderUnlessMoreAreAskedForAndSafe(t *testing.T) {
	db := keyed(t, "int PRIMARY KEY, n int)", "seq")
	readers := []int{readAll(t, db.URL, 0), readAll(t, db.User(url.User("selector"), ""), 4)}
	writer, err := db.Pool.Begin()
	must(t, err)
	_, err = writer.Exec("UPDATE t SET k = 5000 WHERE k = 1")
	must(t, err)
	readers = append(readers, readAll(t, db.URL, 4))
	must(t, writer.Rollback())
	if !slices.Equal(readers, []int{1, 1, 1}) {
		t.Errorf("by default, without LOCK TABLES and behind a writer there were %v readers", readers)
	}
}

func TestOneReaderWhereTheAccountHasTooFewConnections(t *testing.T) {
	db := keyed(t, "int PRIMARY KEY, n int)", "seq")
	address := db.User(url.User("limited"), "WITH MAX_USER_CONNECTIONS 3")
	db.Exec("GRANT LOCK TABLES ON " + db.Name + ".* TO limited@localhost")
	if got := readAll(t, address, 4); got != 1 {
		t.Errorf("there were %d readers", got)
	}
}

func TestRowsThatMoveBetweenRangesArriveOnce(t *testing.T) {
	db := keyed(t, "int PRIMARY KEY, n int)", "seq")
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		var err error
		for err == nil && ctx.Err() == nil {
			_, err = db.Pool.Exec("UPDATE t SET k = IF(k = 1, 5000, 1) WHERE k IN (1, 5000)")
		}
		stopped <- err
	}()
	defer func() {
		stop()
		must(t, <-stopped)
	}()
	most := 0
	for range 30 {
		most = max(most, readAll(t, db.URL, 4))
	}
	if most != 4 {
		t.Errorf("there were never more than %d readers", most)
	}
}
