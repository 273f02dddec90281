package couplet

import (
	"context"
	"io"
	"net/url"
	"os"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/deploy"
	"github.com/couplet-db/couplet/internal/refresh"
	"github.com/couplet-db/couplet/internal/remote"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// delivery is the source's data for one run.
type delivery struct {
	data   source.DataSet
	layout source.Layout
	// body is the download that data reads, if any.
	body io.Closer
	// reopen is nil for a source that can be read only once.
	reopen func() (source.DataSet, error)
	table  *deploy.Delivery
	loaded *refresh.Result
}

// openDelivery reads the head of a stream's source, or of the file at path instead.
// Expected holds names that its columns are likely to have.
func openDelivery(ctx context.Context, cfg *config.Stream, path string, stdin io.Reader, expected []string) (d *delivery, err error) {
	src := cfg.Source
	if path == "" {
		path = src.File
	}
	opts := file.Options{
		Format: src.Format, Sheet: src.Sheet, Delimiter: src.Delimiter, Encoding: src.Encoding,
		NoHeader: src.NoHeader, Skip: src.Skip, Nulls: src.Nulls, Trim: src.Trim, Expected: expected,
	}
	if src.NoHeader {
		opts.Names = cfg.CellNames()
	}
	d = &delivery{}
	switch {
	case path == "-":
		d.data = file.New("standard input", stdin, opts)
	case remote.IsURL(path):
		if !sameOrigin(path, src.File) {
			src.Token = "" // It is for the configured server alone.
		}
		download, err := remote.Open(ctx, path, src.Options)
		if err != nil {
			return nil, err
		}
		d.data, d.body = file.New(download.Name, download, opts), download
	default:
		if d.data, err = file.Open(path, opts); err != nil {
			return nil, err
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			d.reopen = func() (source.DataSet, error) { return file.Open(path, opts) }
		}
	}
	if d.layout, err = d.data.Discover(ctx); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func sameOrigin(a, b string) bool {
	one, err := url.Parse(a)
	if err != nil {
		return false
	}
	other, err := url.Parse(b)
	return err == nil && one.Scheme == other.Scheme && one.Host == other.Host
}

// close has nothing to report: the source has been read to its end, or is not needed.
func (d *delivery) close() {
	_ = d.data.Close()
	if d.body != nil {
		_ = d.body.Close()
	}
}
