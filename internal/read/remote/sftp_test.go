package remote

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/couplet-db/couplet/internal/read/writers"
)

// listen serves each connection until the test ends.
func listen(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener := must(net.Listen(network, address))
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

func newKey() (ed25519.PrivateKey, ssh.Signer) {
	_, key, _ := ed25519.GenerateKey(rand.Reader)
	return key, must(ssh.NewSignerFromKey(key))
}

// sftpServer serves a home directory with a.csv in it. Of its two host keys, the one a client likes less is known.
type sftpServer struct {
	home, address, file, url string
	userKey                  ed25519.PrivateKey
	accepted                 chan net.Conn
}

func serveSFTP(t *testing.T) *sftpServer {
	s := &sftpServer{home: isolate(t), accepted: make(chan net.Conn, 100)}
	s.file = write(t, filepath.Join(s.home, "a.csv"), feed)
	if err := os.Chtimes(s.file, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	var user ssh.Signer
	s.userKey, user = newKey()
	admit := func(ok bool) (*ssh.Permissions, error) {
		if !ok {
			return nil, errors.New("denied")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(string(password) == secret+"/")
		},
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(bytes.Equal(key.Marshal(), user.PublicKey().Marshal()))
		},
	}
	_, host := newKey()
	config.AddHostKey(host)
	config.AddHostKey(must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))))
	s.address = listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		s.accepted <- conn
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range channels {
			channel, requests, _ := offer.Accept()
			_ = (<-requests).Reply(true, nil)
			_ = must(sftp.NewServer(channel, sftp.ReadOnly(), sftp.WithServerWorkingDirectory(s.home))).Serve()
		}
	})
	s.url = withPassword("sftp://" + s.address + "/~/a.csv")
	write(t, filepath.Join(s.home, ".ssh", "known_hosts"), knownhosts.Line([]string{s.address}, host.PublicKey()))
	return s
}

func TestSFTPLogins(t *testing.T) {
	s, plain := serveSFTP(t), newFetcher(Options{})
	arrives(t, plain, s.url)
	fails(t, plain, s.url+"x", "does not exist")
	fails(t, plain, withPassword("sftp://"+s.address+"/~/.ssh"), "not a regular file")
	fails(t, plain, "sftp://ann:"+secret+"x@"+s.address+"/~/a.csv", "unable to authenticate")

	keyed := "sftp://ann@" + s.address + filepath.ToSlash(s.file)
	identity := func(block *pem.Block) fetcher {
		return newFetcher(Options{IdentityFile: write(t, filepath.Join(s.home, "id"), string(pem.EncodeToMemory(block)))})
	}
	arrives(t, identity(must(ssh.MarshalPrivateKey(s.userKey, ""))), keyed)
	fails(t, identity(must(ssh.MarshalPrivateKeyWithPassphrase(s.userKey, "", []byte(secret)))), keyed, "passphrase")
	fails(t, identity(&pem.Block{Type: secret}), keyed, "not a private key")
	fails(t, newFetcher(Options{IdentityFile: filepath.Join(s.home, secret)}), keyed, "cannot read identity_file")
	fails(t, plain, keyed, "nothing to log in with")

	ring := agent.NewKeyring()
	if err := ring.Add(agent.AddedKey{PrivateKey: s.userKey}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", filepath.Join(s.home, "agent"), func(conn net.Conn) { _ = agent.ServeAgent(ring, conn) }))
	arrives(t, plain, keyed)
}

func TestSFTPVerifiesTheHostKey(t *testing.T) {
	s := serveSFTP(t)
	path := filepath.Join(s.home, "hosts")
	f := newFetcher(Options{KnownHosts: path})
	fails(t, f, s.url, "ssh-keyscan")
	write(t, path, "")
	fails(t, f, s.url, "is unknown")
	_, other := newKey()
	write(t, path, knownhosts.Line([]string{s.address}, other.PublicKey()))
	fails(t, f, s.url, "has changed")
}

func TestSFTPRefusesWhatIsNotTheWholeFile(t *testing.T) {
	s, f := serveSFTP(t), newFetcher(Options{})
	fails(t, f, s.url, "cut short", func() { (<-s.accepted).Close() })
	fails(t, f, s.url, "changed while", func() { _ = os.Chtimes(s.file, time.Time{}, time.Unix(1e9, 0)) })
	fails(t, f, s.url, "changed while", func() { _ = os.Truncate(s.file, 14) })

	silent := listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	f.idle = 50 * time.Millisecond
	fails(t, f, withPassword("sftp://"+silent+"/a.csv"), "sent nothing")
}

func TestSFTPWaitsUntilARecentFileIsLeftAlone(t *testing.T) {
	s := serveSFTP(t)
	if err := os.Chtimes(s.file, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	arrives(t, newFetcher(Options{}), s.url)
	if waited := time.Since(began); waited < writers.Settle {
		t.Errorf("the file was read after %v", waited)
	}
}
