//go:build long && linux

package faults

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// certify writes NAME.crt, signed by itself, and NAME.key, and returns the path without those endings.
func (l *lab) certify(dir, name string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	l.must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	l.must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	l.must(err)
	path := filepath.Join(dir, name)
	l.must(os.WriteFile(path+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o644))
	l.must(os.WriteFile(path+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return path
}

func TestTLSAndTheUsualConnectionSettings(t *testing.T) {
	t.Parallel()
	const password = "s3cret:word"
	port := (&lab{T: t}).freePort()
	l := newLab(t, localpg.Options{Settings: map[string]string{"listen_addresses": "127.0.0.1", "port": port}})
	server, client, stranger := l.certify(l.server.Dir(), "localhost"), l.certify(l.server.Dir(), "badge"), l.certify(l.dir, "stranger")
	l.giveToServer(server + ".key")
	l.must(os.WriteFile(l.sql("postgres", "SHOW hba_file")[0],
		[]byte("local all all trust\nhostssl all badge 127.0.0.1/32 cert\nhostssl all loader 127.0.0.1/32 scram-sha-256\n"), 0o600))
	l.sql("postgres", "CREATE USER loader PASSWORD '"+password+"'", "CREATE USER badge IN ROLE loader", "CREATE DATABASE work OWNER loader",
		"ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET ssl_cert_file = '"+server+".crt'", "ALTER SYSTEM SET ssl_key_file = '"+server+".key'",
		"ALTER SYSTEM SET ssl_ca_file = '"+client+".crt'", "SELECT pg_reload_conf()")
	l.await("current_setting('ssl')::boolean")
	l.sql("work", "CREATE TABLE person (id int PRIMARY KEY); ALTER TABLE person OWNER TO loader")
	l.write("couplet.yaml", `streams:
  hr:
    source: {file: people.csv}
    assert: SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()
    couples: [{name: people, target: person, handle: [id]}]
`)
	l.write("people.csv", "id\n1\n")
	passwords := "localhost:" + port + ":work:loader:" + strings.ReplaceAll(password, ":", `\:`) + "\n"
	service := "[hr]\nhost=localhost\nport=" + port + "\ndbname=work\nuser=loader\npassword=" + password + "\nsslmode=require\n"
	url := func(user, host, settings string) string {
		return "DATABASE_URL=postgres://" + user + "@" + host + ":" + port + "/work?" + settings
	}
	login := "loader:" + strings.ReplaceAll(password, ":", "%3A")
	for _, c := range []struct {
		refusal string
		env     []string
	}{
		{"", []string{url(login, "localhost", "")}},
		{"", []string{url(login, "localhost", "sslmode=verify-full&sslrootcert="+server+".crt")}},
		{"", []string{url("badge", "localhost", "sslcert="+client+".crt&sslkey="+client+".key")}},
		{"", []string{url("loader", "localhost", ""), "PGPASSFILE=" + l.write("passwords", passwords)}},
		{"", []string{"PGHOST=127.0.0.1", "PGPORT=" + port, "PGUSER=loader", "PGDATABASE=work", "PGPASSWORD=" + password, "PGSSLMODE=verify-ca", "PGSSLROOTCERT=" + server + ".crt"}},
		{"", []string{"PGSERVICE=hr", "PGSERVICEFILE=" + l.write("services", service)}},
		{"", []string{"DATABASE_URL=service=hr", "PGSERVICEFILE=" + l.write("services", service)}},
		{"", []string{url("loader", "localhost", ""), "HOME=" + filepath.Dir(l.write("home/.pgpass", passwords))}},
		{"", []string{"PGSERVICE=hr", "HOME=" + filepath.Dir(l.write("home/.pg_service.conf", service))}},
		{"no encryption", []string{url(login, "127.0.0.1", "sslmode=disable")}},
		{"certificate", []string{url(login, "127.0.0.1", "sslmode=verify-full&sslrootcert="+server+".crt")}},
		{"certificate", []string{url(login, "localhost", "sslmode=verify-ca&sslrootcert="+stranger+".crt")}},
		{"password authentication failed", []string{url(login+"x", "127.0.0.1", "")}},
		{"missing.crt", []string{url(login, "localhost", "sslmode=verify-full&sslrootcert=missing.crt")}},
		{"nobody", []string{"PGSERVICE=nobody", "PGSERVICEFILE=" + l.write("services", service)}},
	} {
		l.env = c.env
		p := l.command("run")
		if err := p.Run(); (err == nil) != (c.refusal == "") || !strings.Contains(p.output.String(), c.refusal) || strings.Contains(p.output.String(), "s3cret") {
			t.Errorf("with %q, want the refusal %q and no password, got %v:\n%s", c.env, c.refusal, err, &p.output)
		}
	}
}
