package inbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/read/writers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// put renames a file into place, dated some time ago.
func put(t *testing.T, d *Dir, name, content string, age time.Duration) File {
	t.Helper()
	draft := filepath.Join(d.Path, ".draft")
	must(t, os.WriteFile(draft, []byte(content), 0o600))
	must(t, os.Chtimes(draft, time.Time{}, time.Now().Add(-age)))
	must(t, os.Rename(draft, filepath.Join(d.Path, name)))
	f, err := d.Stat(name)
	must(t, err)
	return f
}

func lists(t *testing.T, d *Dir, done map[string]string, want ...string) []File {
	t.Helper()
	files, err := d.List(done)
	must(t, err)
	var got []string
	for _, f := range files {
		got = append(got, f.Name)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("listed %q, want %q", got, want)
	}
	return files
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestListFiltersAndOrders(t *testing.T) {
	d := &Dir{Path: t.TempDir()}
	for i, name := range []string{"a.csv", "b.csv", "c.txt", ".d.csv", "e.csv.TMP", "f.csv.part", "g.csv~", "~$h.xlsx"} {
		put(t, d, name, "x", time.Duration(i)*time.Hour)
	}
	must(t, os.Mkdir(filepath.Join(d.Path, "sub.csv"), 0o700))
	files := lists(t, d, nil, "a.csv", "b.csv", "c.txt")
	d.Pattern, d.ByTime = "*.csv", true
	lists(t, d, nil, "b.csv", "a.csv")
	done := map[string]string{"a.csv": files[0].Stamp, "b.csv": "another", "gone.csv": "any"}
	if lists(t, d, done, "b.csv"); len(done) != 2 {
		t.Errorf("done is %v, want only what is there", done)
	}
}

func TestWhenAFileIsComplete(t *testing.T) {
	d := &Dir{Path: t.TempDir()}
	put(t, d, "future", "x", -time.Hour)
	first := lists(t, d, nil, "future")[0].Settled
	if again := lists(t, d, nil, "future")[0].Settled; !again.Equal(first) || time.Until(first) > writers.Settle {
		t.Errorf("a file dated in the future settles at %v, then at %v", first, again)
	}
	d = &Dir{Path: t.TempDir(), Marker: ".done"}
	for _, name := range []string{"fresh", "none", "stale"} {
		put(t, d, name, "x", time.Minute)
	}
	put(t, d, "fresh.done", "", 0)
	put(t, d, "stale.done", "", time.Hour)
	files := lists(t, d, nil, "fresh", "none", "stale")
	wait := func(f File) time.Duration { return f.Settled.Sub(f.info.ModTime()) }
	if files[0].Unmarked || wait(files[0]) != 0 || !files[1].Unmarked || wait(files[2]) != writers.Settle {
		t.Errorf("got %+v", files)
	}
}

func TestMoveReplacesNothing(t *testing.T) {
	d, archive := &Dir{Path: t.TempDir()}, t.TempDir()
	first, err := d.Move(put(t, d, "a.csv.gz", "1", 0), archive)
	must(t, err)
	second, err := d.Move(put(t, d, "a.csv.gz", "2", 0), archive)
	must(t, err)
	third, err := d.moveAcross(put(t, d, "a.csv.gz", "3", 0), archive)
	must(t, err)
	holds(t, first, "1")
	holds(t, second, "2")
	holds(t, third, "3")
	if kept, _ := filepath.Glob(filepath.Join(archive, "a*.csv.gz")); len(kept) != 3 {
		t.Errorf("the archive has %q", kept)
	}
	if left, _ := os.ReadDir(d.Path); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestMoveLeavesANewerFile(t *testing.T) {
	d, archive := &Dir{Path: t.TempDir()}, t.TempDir()
	loaded := put(t, d, "a.csv", "old", time.Hour)
	put(t, d, "a.csv", "new", 0)
	if to, err := d.Move(loaded, archive); to != "" || err != nil {
		t.Fatalf("moved to %q, %v", to, err)
	}
	caught, err := place(loaded.Path, archive, "a.csv")
	must(t, err)
	if err := loaded.keepOrReturn(caught); !errors.Is(err, ErrChanged) {
		t.Fatalf("got %v", err)
	}
	holds(t, loaded.Path, "new")
}
