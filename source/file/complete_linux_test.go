package file

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/couplet-db/couplet/internal/read/writers"
	"github.com/couplet-db/couplet/source"
)

// discoverWhileWritten opens a file whose writer has paused, and then does something else after a second.
func discoverWhileWritten(t *testing.T, opts Options, then func(*os.File) error) (layout source.Layout, waited time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		f, createErr := os.Create(filepath.Join(t.TempDir(), "stock.csv"))
		if createErr != nil {
			t.Fatal(createErr)
		}
		defer f.Close()
		_, _ = f.WriteString("k,v\n1,12")
		defer time.AfterFunc(time.Second, func() {
			if err := then(f); err != nil {
				t.Error(err)
			}
		}).Stop()
		set, openErr := Open(f.Name(), opts)
		if openErr != nil {
			t.Fatal(openErr)
		}
		defer set.Close()
		began := time.Now()
		layout, err = set.Discover(t.Context())
		waited = time.Since(began)
	})
	return layout, waited, err
}

func writeMore(f *os.File) error {
	_, err := f.WriteString("3456\n")
	return err
}

func TestAWriterThatNeverClosesIsRefused(t *testing.T) {
	_, waited, err := discoverWhileWritten(t, Options{}, writeMore)
	if !errors.Is(err, source.ErrUnavailable) || !strings.HasPrefix(err.Error(), "stock.csv: it is still being written") || waited.Round(time.Second) != writers.MaxWait {
		t.Errorf("got %v after %v", err, waited)
	}
}

func TestAFileThatItsWriterRemovesIsNotRead(t *testing.T) {
	_, _, err := discoverWhileWritten(t, Options{}, func(f *os.File) error {
		defer f.Close() // The test may have ended, and closed it, by then.
		return os.Remove(f.Name())
	})
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestWithoutALeaseAFileMustSettle(t *testing.T) {
	probe = func(*os.File) (writing, known bool) { return false, false }
	defer func() { probe = writers.Probe }()
	layout, waited, err := discoverWhileWritten(t, Options{}, writeMore)
	if err != nil || layout.Size != 13 || waited.Round(time.Second) != time.Second+writers.Settle {
		t.Errorf("got %d bytes and %v after %v", layout.Size, err, waited)
	}
	if _, waited, err = discoverWhileWritten(t, Options{Settled: true}, writeMore); err != nil || waited > 0 {
		t.Errorf("a settled file gave %v after %v", err, waited)
	}
}

func TestABorrowedFileIsReadOnceItsWriterCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, err := os.Create(filepath.Join(t.TempDir(), "stock.csv"))
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.WriteString("k,v\n1,12")
		r, err := os.Open(w.Name())
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		time.AfterFunc(10*time.Second, func() { _ = errors.Join(writeMore(w), w.Close()) })
		set := New("standard input", r, Options{})
		defer set.Close()
		if layout, err := set.Discover(t.Context()); err != nil || layout.Size != 13 {
			t.Errorf("got %d bytes and %v", layout.Size, err)
		}
	})
}
