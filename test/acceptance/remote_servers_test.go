//go:build long

package acceptance_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/skeema/knownhosts"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/localdb/locals3"
	"github.com/couplet-db/couplet/internal/localdb/localsshd"
)

// followsDeliveries runs a stream through two deliveries and a login that is refused.
func (s *site) followsDeliveries(source, secret string, deliver func(content string), setSecret func(string)) {
	s.t.Helper()
	s.configure(stream("hr", "source: "+source, "name: items, target: item, handle: [id]"))
	setSecret(secret)
	deliver("id,name\n1,Ann\n2,Bob\n")
	s.run("hr")
	s.Exec("UPDATE item SET name = 'Local' WHERE id = 1")
	deliver("id,name\n1,Anna\n2,Bo\n3,Cy\n")
	setSecret(secret + "x")
	seen := s.refuses("hr", couplet.RunOptions{}, "cannot download").Error()
	setSecret(secret)
	s.run("hr")
	s.expect("SELECT string_agg(name, ' ' ORDER BY id) FROM item", "Local Bo Cy")
	if seen += strings.Join(s.Rows(`SELECT schema_to_xml('couplet', true, false, '')::text`), ""); strings.Contains(seen, secret) {
		s.t.Errorf("a secret is in: %s", seen)
	}
	s.idle("hr")
	s.justRan = "" // The server stops before the test's cleanup.
}

const remoteTarget = "CREATE TABLE item (id int PRIMARY KEY, name text)"

func TestRemoteServerSFTP(t *testing.T) {
	s, password := newSite(t, remoteTarget), rand.Text()
	server, err := localsshd.Start(t.Context(), password)
	s.must(err)
	defer func() { s.must(server.Stop()) }()
	s.write("hosts", knownhosts.Line([]string{server.Address}, server.HostKey))
	s.followsDeliveries(fmt.Sprintf(`{file: "sftp://%s:${PASSWORD}@%s/~/hr.csv", known_hosts: hosts}`, localsshd.User, server.Address), password,
		func(content string) {
			s.must(os.WriteFile(filepath.Join(server.Home, "hr.csv"), []byte(content), 0o644))
		},
		func(password string) { s.options.Vars = map[string]string{"PASSWORD": password} })
}

func TestRemoteServerS3(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "AWS_SESSION_TOKEN"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", locals3.AccessKey)
	s, key := newSite(t, remoteTarget), rand.Text()
	server, err := locals3.Start(t.Context(), key)
	s.must(err)
	defer func() { s.must(server.Stop()) }()
	s.followsDeliveries(fmt.Sprintf(`{file: "s3://%s/hr.csv", endpoint: %q}`, locals3.Bucket, server.Endpoint), key,
		func(content string) {
			s.must(server.Put(t.Context(), locals3.Bucket, "hr.csv", content, minio.PutObjectOptions{}))
		},
		func(key string) { t.Setenv("AWS_SECRET_ACCESS_KEY", key) })
}
