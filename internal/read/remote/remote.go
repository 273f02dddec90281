// Package remote downloads a file from an http(s)://, s3:// or sftp:// URL.
// A download is whole or ends in an error, and no error holds a secret.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

const (
	// idleTimeout leaves a server time to build an export before its first byte.
	idleTimeout = 5 * time.Minute
	unknownSize = -1
)

// Options hold what a URL does not say.
type Options struct {
	// Token is sent to an HTTP server as a bearer token.
	Token string
	// Endpoint and Region are those of an S3 service.
	Endpoint, Region string
	// IdentityFile and KnownHosts are paths, for SFTP.
	IdentityFile, KnownHosts string
}

// Download is a file's content. Reading one that was cut short ends in an error, never in io.EOF.
// Close may be called during a Read, which it ends.
type Download struct {
	io.Reader
	io.Closer
	// Name is the last element of the path.
	Name string
}

// Open starts a download, which lasts until it is closed or ctx ends.
func Open(ctx context.Context, location string, opts Options) (*Download, error) {
	return newFetcher(opts).open(ctx, location)
}

// content is a file as its server sends it.
type content struct {
	io.Reader
	// size may be unknownSize.
	size int64
	// header is nil for SFTP.
	header http.Header
}

// fetcher has a method for each scheme. Each returns the content, and releases all that it holds when its context ends.
type fetcher struct {
	Options
	idle      time.Duration
	transport *http.Transport
}

func newFetcher(opts Options) fetcher {
	return fetcher{Options: opts, idle: idleTimeout, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// The bytes must be the file's own, for its stated size to be checked.
		DisableCompression: true,
		DisableKeepAlives:  true,
	}}
}

func (f fetcher) open(ctx context.Context, location string) (*Download, error) {
	u, err := parse(location)
	if err != nil {
		return nil, err
	}
	t := newTransfer(ctx, Redact(location), f.idle)
	if err := t.await(func() (err error) {
		t.content, err = f.fetch(t.ctx, u)
		return err
	}); err != nil {
		return nil, errors.Join(t.explain(err), t.Close())
	}
	body, err := decode(t, t.content.header)
	if err == nil && strings.HasPrefix(u.Scheme, "http") {
		err = refusePage(t, body)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	_, name := path.Split(strings.TrimRight(u.Path, "/"))
	return &Download{Reader: body, Closer: t, Name: cmp.Or(name, u.Host)}, nil
}

func (f fetcher) fetch(ctx context.Context, u *url.URL) (content, error) {
	switch u.Scheme {
	case "http", "https":
		return f.http(ctx, u)
	case "s3", "sftp":
		if u.RawQuery != "" || u.Fragment != "" || strings.HasSuffix("/"+u.Path, "/") {
			return content{}, errors.New("the URL must end with a file's name; in that, write ? as %3F and # as %23")
		}
		if u.Scheme == "s3" {
			return f.s3(ctx, u)
		}
		return f.sftp(ctx, u)
	}
	return content{}, fmt.Errorf("%s:// is not supported; use http://, https://, s3:// or sftp://", u.Scheme)
}
