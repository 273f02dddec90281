package remote

import (
	"bytes"
	"crypto/rand"
	"encoding/pem"
	"net"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

func TestSSHLoginByCertificateToAHostInCapitals(t *testing.T) {
	home := isolate(t)
	_, authority := newKey()
	_, host := newKey()
	checker := ssh.CertChecker{IsUserAuthority: func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), authority.PublicKey().Marshal()) }}
	config := &ssh.ServerConfig{PublicKeyCallback: checker.Authenticate}
	config.AddHostKey(host)
	_, port, _ := net.SplitHostPort(listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		if secured, _, _, err := ssh.NewServerConn(conn, config); err == nil {
			_ = secured.Wait()
		}
	}))
	write(t, filepath.Join(home, ".ssh", "known_hosts"), knownhosts.Line([]string{"localhost:" + port}, host.PublicKey()))

	private, user := newKey()
	f := newFetcher(Options{IdentityFile: write(t, filepath.Join(home, "id"), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))))})
	location := "sftp://ann@LocalHost:" + port + "/a.csv"
	fails(t, f, location, "unable to authenticate")
	write(t, f.IdentityFile+"-cert.pub", string(ssh.MarshalAuthorizedKey(user.PublicKey())))
	fails(t, f, location, "not a certificate")

	certificate := &ssh.Certificate{Key: user.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"ann"}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	write(t, f.IdentityFile+"-cert.pub", string(ssh.MarshalAuthorizedKey(certificate)))
	if _, err := f.dialSSH(t.Context(), must(url.Parse(location))); err != nil {
		t.Error(err)
	}
}
