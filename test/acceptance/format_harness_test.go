package acceptance_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"testing"
)

// restored is a database that a released build left in a format, functions and all, with the files that it ran on.
// The dumps must never be made anew: they stand for what users have.
func restored(t *testing.T, format int) *site {
	t.Helper()
	return restoredFrom(t, fmt.Sprint("testdata/format", format), format)
}

func restoredFrom(t *testing.T, fixture string, format int) *site {
	t.Helper()
	s := setup(t, "")
	file, err := os.Open(fixture + ".sql.gz")
	s.must(err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	s.must(err)
	dump, err := io.ReadAll(unpacked)
	s.must(err)
	s.Exec("DROP SCHEMA IF EXISTS couplet, couplet_data")
	_, err = s.Connect().Exec(t.Context(), string(dump))
	s.must(err)
	if managedService {
		s.adoptRestored()
	}
	// That was the database's zone. In another, each couple would count as changed.
	s.Exec("ALTER DATABASE " + s.Value("SELECT current_database()") + " SET timezone = 'Etc/UTC'")
	s.Exec("UPDATE couplet.cursors SET full_at = now()") // However old the dump is, no full extraction is due.
	s.must(os.Remove(s.at("couplet.yaml")))
	s.must(os.CopyFS(s.Dir, os.DirFS(fixture)))
	s.expect("SELECT format FROM couplet.version", fmt.Sprint(format))
	return s
}
