package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"github.com/pkg/sftp"
)

func (f fetcher) sftp(ctx context.Context, u *url.URL) (io.Reader, int64, error) {
	conn, err := f.dialSSH(ctx, u)
	if err != nil {
		return nil, 0, err
	}
	client, err := sftp.NewClient(conn)
	if err != nil {
		return nil, 0, fmt.Errorf("the server does not offer SFTP: %w", err)
	}
	const advice = "check the path and its permissions; a path in the home directory starts with /~/"
	path := strings.TrimPrefix(u.Path, "/~/")
	before, err := client.Stat(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%w; %s", err, advice)
	}
	if !before.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file; name one")
	}
	file, err := client.Open(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%w; %s", err, advice)
	}
	// WriteTo keeps many requests in flight, where Read would wait a round trip for each.
	content, feed := io.Pipe()
	context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })
	go func() {
		err := copyUnchanged(feed, client, file, before)
		if errors.Is(err, io.EOF) {
			// A lost connection must not read as the end of the file.
			err = io.ErrUnexpectedEOF
		}
		feed.CloseWithError(err)
	}()
	return content, before.Size(), nil
}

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
	if after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return errors.New("the file changed while it was being read")
	}
	return nil
}
