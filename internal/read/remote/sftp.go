package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"github.com/couplet-db/couplet/internal/read/writers"
)

func (f fetcher) sftp(ctx context.Context, u *url.URL) (content, error) {
	conn, err := f.dialSSH(ctx, u)
	if err != nil {
		return content{}, err
	}
	client, err := sftp.NewClient(conn)
	if err != nil {
		return content{}, fmt.Errorf("the server does not offer SFTP: %w", err)
	}
	const advice = "check the path and its permissions; a path in the home directory starts with /~/"
	path := strings.TrimPrefix(u.Path, "/~/")
	var before fs.FileInfo
	var watch writers.Watch
	err = writers.Await(ctx, func() (settled bool, err error) {
		if before, err = client.Stat(path); err != nil {
			return false, fmt.Errorf("%w; %s", err, advice)
		}
		if !before.Mode().IsRegular() {
			return false, errors.New("it is not a regular file; name one")
		}
		return watch.Settled(roundedUp{before}), nil
	})
	if err != nil {
		return content{}, err
	}
	file, err := client.Open(path)
	if err != nil {
		return content{}, fmt.Errorf("%w; %s", err, advice)
	}
	// WriteTo keeps many requests in flight, where Read would wait a round trip for each.
	received, feed := io.Pipe()
	context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })
	go func() {
		err := copyUnchanged(feed, client, file, before)
		if errors.Is(err, io.EOF) {
			// A lost connection must not read as the end of the file.
			err = io.ErrUnexpectedEOF
		}
		feed.CloseWithError(err)
	}()
	return content{Reader: received, size: before.Size()}, nil
}

// roundedUp gives the latest time at which a file may have been written, since SFTP gives only whole seconds.
type roundedUp struct{ fs.FileInfo }

func (r roundedUp) ModTime() time.Time { return r.FileInfo.ModTime().Add(time.Second) }

func copyUnchanged(w io.Writer, client *sftp.Client, file *sftp.File, before fs.FileInfo) error {
	if _, err := file.WriteTo(w); err != nil {
		return err
	}
	// Some servers move a file away once it is closed, so it is looked at first.
	defer file.Close()
	after, err := client.Stat(file.Name())
	if err != nil {
		return err
	}
	if !writers.SameVersion(after, before) {
		return errors.New("the file changed while it was being read")
	}
	return nil
}
