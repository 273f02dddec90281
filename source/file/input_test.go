package file_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// long is several buffers of text.
var long = "id,name\n" + strings.Repeat("1,Ana Park\n", 100_000)

func write(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "people.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, path string) source.DataSet {
	t.Helper()
	set, err := file.Open(path, options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { set.Close() })
	return set
}

// drain counts the records, and returns the error that follows the last.
func drain(records source.RecordSet) (n int, err error) {
	for err == nil {
		var batch []source.Record
		batch, err = records.Read()
		n += len(batch)
	}
	return n, err
}

func TestOpen(t *testing.T) {
	set := open(t, write(t, long))
	if _, err := set.Discover(t.Context()); err != nil {
		t.Fatal(err)
	}
	got, err := read(t, set)
	if err != nil || got.layout.Name != "people.csv" || got.layout.Size != int64(len(long)) || len(got.raw) != 100_000 {
		t.Errorf("got %+v, %d records and %v", got.layout, len(got.raw), err)
	}
	_, err = set.Extract(t.Context(), source.Request{})
	wantError(t, err, "read already")
}

func TestOpenRefuses(t *testing.T) {
	if _, err := file.Open(filepath.Join(t.TempDir(), "absent.csv"), options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing file", err)
	}
	_, err := file.Open(t.TempDir(), options{})
	wantError(t, err, "is a directory")
	_, err = file.Open(write(t, "a"), options{Skip: -1})
	wantError(t, err, "cannot skip")
}

func TestFileThatChanges(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"shrinks": func(path string) error { return os.Truncate(path, 8) },
		"grows":   func(path string) error { return os.WriteFile(path, []byte(long+"2,Bo\n"), 0o600) },
		"is touched": func(path string) error {
			return os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, long)
			redirected, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer redirected.Close()
			sets := []source.RecordSet{extract(t, open(t, path)), extract(t, file.New("people.csv", redirected, options{}))}
			if err := change(path); err != nil {
				t.Fatal(err)
			}
			for _, records := range sets {
				_, err := drain(records)
				wantError(t, err, "people.csv: the file changed")
			}
		})
	}
}

func TestFileReplacedByRenameIsReadWhole(t *testing.T) {
	path := write(t, long)
	records := extract(t, open(t, path))
	if err := os.Rename(write(t, "id,name\n"), path); err != nil {
		t.Fatal(err)
	}
	if n, err := drain(records); n != 100_000 || !errors.Is(err, io.EOF) {
		t.Errorf("got %d records and %v", n, err)
	}
}

func TestStreamCutShortIsNoShorterFeed(t *testing.T) {
	for _, text := range []string{"", "a", "a,b\n1,2\n", long, "\xff\xfea\x00"} {
		r := io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := read(t, file.New("f.csv", r, options{})); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%.20q gave %v", text, err)
		}
	}
}

func TestStreamThatTrickles(t *testing.T) {
	r := iotest.OneByteReader(strings.NewReader("\uFEFFStaff\r\n\r\na;b\r\n1;\"x\r\ny\"\r\n"))
	got, err := read(t, file.New("f.csv", r, options{}))
	if err != nil || !slices.Equal(got.rows, list{"a|b", "1|x\r\ny"}) {
		t.Errorf("got %q and %v", got.rows, err)
	}
}

func TestCancellingEndsABlockedRead(t *testing.T) {
	for name, text := range map[string]string{"in Discover": "id,na", "in Read": long} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stalled, writer := io.Pipe()
				defer writer.Close()
				set := file.New("stdin", io.MultiReader(strings.NewReader(text), stalled), options{})
				defer set.Close()
				ctx, cancel := context.WithCancel(t.Context())
				done := make(chan error)
				go func() {
					sets, err := set.Extract(ctx, source.Request{})
					if err == nil {
						_, err = drain(sets[0])
					}
					done <- err
				}()
				synctest.Wait()
				cancel()
				if err := <-done; !errors.Is(err, context.Canceled) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestDiscoverContextEndsWithDiscover(t *testing.T) {
	set := file.New("stdin", strings.NewReader(long), options{})
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := set.Discover(ctx); err != nil {
		t.Fatal(err)
	}
	cancel()
	if got, err := read(t, set); err != nil || len(got.raw) != 100_000 {
		t.Errorf("got %d records and %v", len(got.raw), err)
	}
}
