package mysql_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/localdb/localmysql"
)

// selfSigned writes a key and its certificate to a file that the server's unprivileged user can read.
func selfSigned(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	file, err := os.CreateTemp("", "couplet-*.pem")
	must(t, errors.Join(certificateErr, keyErr, err))
	t.Cleanup(func() { os.Remove(file.Name()) })
	must(t, errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: private}), file.Chmod(0o644), file.Close()))
	return file.Name()
}

func TestTLS(t *testing.T) {
	own, other := selfSigned(t), selfSigned(t)
	server, err := localmysql.Start(t.Context(), "--ssl-cert="+own, "--ssl-key="+own, "--ssl-ca="+own)
	must(t, err)
	defer func() { must(t, server.Stop()) }()
	// With a socket, the host is only the name that the certificate must bear.
	named := server.URL(url.User(localmysql.Superuser), "mysql")
	misnamed := strings.Replace(named, "@localhost", "@other.invalid", 1)
	schema := "performance_schema"
	if server.MariaDB {
		schema = "information_schema"
	}
	for address, want := range map[string]string{
		named:                      "plain",
		named + "&tls=skip-verify": "encrypted",
		named + "&tls=skip-verify&allowCleartextPasswords=true": "encrypted",
		named + "&tls=true":                              "certificate",
		named + "&ssl-ca=" + own:                         "encrypted",
		named + "&ssl-ca=" + other:                       "certificate",
		misnamed + "&ssl-ca=" + own:                      "certificate",
		misnamed + "&ssl-mode=VERIFY_CA&ssl-ca=" + own:   "encrypted",
		misnamed + "&ssl-mode=VERIFY_CA&ssl-ca=" + other: "certificate",
		named + "&ssl-cert=" + own + "&ssl-key=" + own:   "encrypted",
	} {
		got, err := attempt(t, address, `SELECT IF(variable_value = '', 'plain', 'encrypted') AS state
			FROM `+schema+`.session_status WHERE variable_name = 'ssl_cipher'`)
		if err != nil {
			got = []string{err.Error()}
		}
		if !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want %s", address, got, want)
		}
	}
}
