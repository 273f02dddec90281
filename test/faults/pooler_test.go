//go:build long && linux

package faults

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/internal/localdb/tempserver"
)

// pooler starts PgBouncer in transaction mode. Each transaction gets another of the server's sessions than the last.
func (l *lab) pooler(settings string) (address func(database string) string) {
	k, err := tempserver.New("couplet-pool-")
	l.must(err)
	l.Cleanup(func() { l.must(k.Stop()) })
	config := filepath.Join(k.Dir(), "pgbouncer.ini")
	l.must(os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s user=postgres
[pgbouncer]
unix_socket_dir = %s
listen_port = 5432
auth_type = any
pool_mode = transaction
server_round_robin = 1
min_pool_size = 3
%s
`, l.sql("postgres", "SHOW data_directory")[0], k.DataDir(), settings), 0o644))
	l.must(os.MkdirAll(k.DataDir(), 0o700))
	address = func(database string) string { return "postgres://postgres@/" + database + "?host=" + k.DataDir() }
	program, _ := exec.LookPath("pgbouncer")
	l.must(k.Serve(l.Context(), func(ctx context.Context) error {
		conn, err := pgconn.Connect(ctx, address("postgres"))
		if err == nil {
			err = conn.Close(ctx)
		}
		return err
	}, cmp.Or(program, "/usr/sbin/pgbouncer"), config))
	return address
}

func TestEveryCommandThroughPgBouncer(t *testing.T) {
	for name, settings := range map[string]string{"sessions kept": "", "sessions reset": "server_reset_query_always = 1"} {
		t.Run(name, func(t *testing.T) {
			eachSource(t, localpg.Options{}, func(s *scenario) {
				direct := &scenario{lab: newLab(s.T, localpg.Options{}), kind: s.kind, rows: s.rows}
				direct.prepare(direct.url, "")
				s.prepare(s.pooler(settings), "")
				for delivery := 2; delivery < 6; delivery++ {
					for _, side := range []*scenario{s, direct} {
						for _, command := range [][]string{{"check"}, {"discover", "hr"}, {"plan"}, {"run"}, {"overrides"}, {"status"}, {"runs"}, {"rejects"}} {
							side.couplet(0, command...)
						}
						if delivery == 4 {
							side.couplet(0, "release", "hr.people", "--all", "--exclusions")
						}
						side.deliver(delivery)
					}
					s.equal("the state", s.state(), direct.state())
				}

				config, _ := os.ReadFile(filepath.Join(s.dir, "couplet.yaml"))
				s.write("couplet.yaml", string(config[:len(config)-2])+", schedule: 1s}\n")
				service := s.command("serve", "--listen", "127.0.0.1:0")
				runs := s.sql("work", "SELECT max(id) FROM couplet.runs")[0]
				s.must(service.Start())
				s.await("EXISTS (SELECT FROM couplet.runs WHERE id > " + runs + ")")
				s.stop(service)
				direct.couplet(0, "run")
				s.equal("the state after serve", s.state(), direct.state())
				s.couplet(0, "uninstall", "--discard-edits")
			})
		})
	}
}
