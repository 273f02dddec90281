package connect

import (
	"context"
	"io"
	"net/url"
	"os"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/read/remote"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

func openFile(ctx context.Context, src config.Source, stdin io.Reader, opts file.Options) (data source.DataSet, repeatable bool, err error) {
	switch {
	case src.File == "-":
		return file.New("standard input", stdin, opts), false, nil
	case remote.IsURL(src.File):
		body, err := remote.Open(ctx, src.File, src.Options)
		if err != nil {
			return nil, false, err
		}
		return download{file.New(body.Name, body, opts), body}, false, nil
	}
	info, statErr := os.Stat(src.File)
	data, err = file.Open(src.File, opts)
	return data, statErr == nil && info.Mode().IsRegular(), err
}

// download is a file that closes its connection with itself.
type download struct {
	source.DataSet
	body io.Closer
}

func (d download) Close() error {
	defer d.body.Close()
	return d.DataSet.Close()
}

func sameServer(a, b string) bool {
	one, err := url.Parse(a)
	if err != nil {
		return false
	}
	other, err := url.Parse(b)
	return err == nil && one.Scheme == other.Scheme && one.Host == other.Host
}
