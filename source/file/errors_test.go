package file_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

func TestOnlyFaultsOfTheContentAreDataErrors(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for i := range 100_000 {
		_, _ = fmt.Fprintf(w, "%d,x\n", i)
	}
	half := packed.String()[:packed.Len()/2]
	broken := io.MultiReader(strings.NewReader(half), iotest.ErrReader(errors.New("connection reset")))
	for name, c := range map[string]struct {
		content io.Reader
		opts    file.Options
		want    string
	}{
		"open quote":      {strings.NewReader("a,b\n1,2\n3,\"4\n"), file.Options{}, "unreadable f [3]"},
		"repeated column": {strings.NewReader("a,a\n1,2\n"), file.Options{}, "bad_header f [1]"},
		"cut short":       {strings.NewReader(half), file.Options{NoHeader: true}, "unreadable f []"},
		"broken input":    {broken, file.Options{NoHeader: true}, "no DataError"},
		"wrong option":    {strings.NewReader("a\n1\n"), file.Options{Encoding: "morse"}, "no DataError"},
	} {
		t.Run(name, func(t *testing.T) {
			data := file.New("f", c.content, c.opts)
			defer data.Close()
			sets, err := data.Extract(t.Context(), source.Request{})
			for err == nil {
				_, err = sets[0].Read()
			}
			got := "no DataError"
			if fault, ok := errors.AsType[*failure.DataError](err); ok {
				got = fmt.Sprintf("%s %s %v", fault.Code, fault.Source, fault.Lines)
			}
			if errors.Is(err, io.EOF) || got != c.want {
				t.Errorf("got %s, want %s: %v", got, c.want, err)
			}
		})
	}
}
