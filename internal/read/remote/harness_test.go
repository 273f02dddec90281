package remote

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// secret is part of every password, token, signature and key that the tests use.
const secret = "s3cr3t"

// feed is longer than any buffer or window on its way.
var feed = "id,name\n" + strings.Repeat("1,Ann\n", 1<<20)

// isolate hides the machine's credentials, agent and proxies, and returns an empty home directory.
func isolate(t *testing.T) string {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if upper := strings.ToUpper(name); strings.HasPrefix(upper, "AWS_") || strings.HasPrefix(upper, "SSH_") || strings.HasSuffix(upper, "_PROXY") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return home
}

// listen serves each connection until the test ends.
func listen(t *testing.T, handle func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// download reads a whole file. The functions run once its first byte has arrived.
func download(t *testing.T, f fetcher, location string, meanwhile ...func()) (string, error) {
	d, err := f.open(t.Context(), location)
	if err != nil {
		return "", err
	}
	defer d.Close()
	var content strings.Builder
	if _, err = io.CopyN(&content, d, 1); err == nil {
		for _, do := range meanwhile {
			do()
		}
		_, err = io.Copy(&content, d)
	}
	if _, again := d.Read(make([]byte, 1)); err != nil && !errors.Is(again, err) {
		t.Errorf("a read after %q returned %v", err, again)
	}
	return content.String(), err
}

func arrives(t *testing.T, f fetcher, location string) {
	t.Helper()
	if content, err := download(t, f, location); err != nil || content != feed {
		t.Errorf("%s: got %d bytes and %v; want the %d of the feed", location, len(content), err, len(feed))
	}
}

func fails(t *testing.T, f fetcher, location, fact string, meanwhile ...func()) {
	t.Helper()
	switch _, err := download(t, f, location, meanwhile...); {
	case err == nil || !strings.Contains(err.Error(), fact):
		t.Errorf("%s: got %v; want an error that mentions %q", location, err, fact)
	case strings.Contains(err.Error(), secret):
		t.Errorf("%s: the error holds a secret: %v", location, err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		t.Errorf("%s: %q could pass for the end of the file", location, err)
	}
}
