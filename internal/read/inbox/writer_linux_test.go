package inbox

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/couplet-db/couplet/internal/read/writers"
)

func TestTheWaitForAWriterEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &Dir{Path: t.TempDir()}
		writer, err := os.OpenFile(put(t, d, "1.csv", "x", 0).Path, os.O_WRONLY, 0)
		must(t, err)
		defer writer.Close()
		if err := d.AwaitWriter(t.Context(), lists(t, d, nil, "1.csv"), 0); !errors.Is(err, writers.ErrWriting) || !strings.HasPrefix(err.Error(), "1.csv: ") {
			t.Errorf("got %v", err)
		}
	})
}
