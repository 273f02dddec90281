//go:build long

package remote

import (
	"crypto/rand"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/skeema/knownhosts"

	"github.com/couplet-db/couplet/internal/localdb/localsshd"
	"github.com/couplet-db/couplet/internal/read/writers"
)

// sftpServer is OpenSSH with a.csv in its user's home directory. One of its two host keys is known.
type sftpServer struct {
	*localsshd.Server
	// client is the home directory of the client.
	client, file, password string
}

func serveSFTP(t *testing.T) *sftpServer {
	s := &sftpServer{client: isolate(t), password: secret + "/" + rand.Text()}
	s.Server = must(localsshd.Start(t.Context(), s.password))
	t.Cleanup(func() { check(t, s.Stop()) })
	s.file = filepath.Join(s.Home, "a.csv")
	check(t, os.WriteFile(s.file, []byte(feed), 0o644))
	check(t, os.Chtimes(s.file, time.Time{}, time.Now().Add(-time.Hour)))
	s.trust(t, knownhosts.Line([]string{s.Address}, s.HostKey))
	return s
}

func (s *sftpServer) trust(t *testing.T, lines string) {
	write(t, filepath.Join(s.client, ".ssh", "known_hosts"), lines)
}

// url has the password.
func (s *sftpServer) url(address, path string) string {
	return "sftp://" + url.UserPassword(localsshd.User, s.password).String() + "@" + address + path
}

func TestSFTPPaths(t *testing.T) {
	s, f := serveSFTP(t), newFetcher(Options{})
	arrives(t, f, s.url(s.Address, "/~/a.csv"))
	arrives(t, f, s.url(s.Address, s.file))
	fails(t, f, s.url(s.Address, "/~/b.csv"), "does not exist")
	fails(t, f, s.url(s.Address, s.Home), "not a regular file")
	check(t, os.Chmod(s.file, 0))
	fails(t, f, s.url(s.Address, s.file), "permission denied")
}

func TestSFTPRefusesWhatIsNotTheWholeFile(t *testing.T) {
	s, f := serveSFTP(t), newFetcher(Options{})
	accepted := make(chan net.Conn, 3)
	relay := listen(t, func(conn net.Conn) {
		accepted <- conn
		server := must(net.Dial("tcp", s.Address))
		defer server.Close()
		go func() { _, _ = io.Copy(conn, server) }()
		_, _ = io.Copy(server, conn)
	})
	s.trust(t, knownhosts.Line([]string{relay}, s.HostKey))
	location := s.url(relay, s.file)
	fails(t, f, location, "cut short", func() { (<-accepted).Close() })
	fails(t, f, location, "changed while", func() { check(t, os.Chtimes(s.file, time.Time{}, time.Unix(1e9, 0))) })
	fails(t, f, location, "changed while", func() { check(t, os.Truncate(s.file, 14)) })
}

func TestSFTPWaitsUntilARecentFileIsLeftAlone(t *testing.T) {
	s := serveSFTP(t)
	check(t, os.Chtimes(s.file, time.Time{}, time.Now().Add(time.Hour)))
	began := time.Now()
	arrives(t, newFetcher(Options{}), s.url(s.Address, s.file))
	if waited := time.Since(began); waited < writers.Settle {
		t.Errorf("the file was read after %v", waited)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
