package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localmysql"
	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

//go:embed shapes
var shapes embed.FS

// runDatabase is the copy of a template on which a timed step runs. shapes/reset.sql makes it.
const runDatabase = "run"

// lab is the server, and the directory that holds the shapes and the feeds.
type lab struct {
	server       *localpg.Server
	mariadb      *localmysql.Server
	couplet, dir string
	serverBin    string
	databases    int
	proxies      map[*link]*proxy
	// templates names the database that each list of steps has led to.
	templates map[string]string
	// baselines holds the runs of each baseline, which several cases may share.
	baselines map[string][]sample
	// digests holds what each baseline left, by baseline and query.
	digests map[string]string
}

// openLab starts a server with the usual settings, but for those given.
func openLab(ctx context.Context, couplet, serverBin string, unusual map[string]string) (*lab, error) {
	couplet, err := filepath.Abs(couplet)
	if err != nil {
		return nil, err
	}
	settings := map[string]string{
		"shared_buffers": "2GB",
		// Both sides write to recycled WAL files, as on a server that has been up for a while.
		"min_wal_size": "8GB",
		// No checkpoint or vacuum may start by itself, within one side's run and not the other's.
		"max_wal_size": "32GB", "checkpoint_timeout": "1h", "autovacuum": "off",
	}
	maps.Copy(settings, unusual)
	server, err := localpg.Start(ctx, localpg.Options{Bin: serverBin, Durable: true, Settings: settings})
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(server.Dir(), "shapes")
	err = os.CopyFS(server.Dir(), shapes)
	for _, y := range layouts {
		err = errors.Join(err, y.render(dir))
	}
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return &lab{
		server: server, couplet: couplet, dir: dir, serverBin: serverBin, proxies: map[*link]*proxy{},
		templates: map[string]string{}, baselines: map[string][]sample{}, digests: map[string]string{},
	}, nil
}

func (l *lab) close() (err error) {
	if l.mariadb != nil {
		err = l.mariadb.Stop()
	}
	for _, p := range l.proxies {
		err = errors.Join(err, p.listener.Close())
	}
	return errors.Join(err, l.server.Stop())
}

func (l *lab) url(database string) string { return l.server.URL(localpg.Superuser, database) }

// trial is one side of a case, ready to be run any number of times.
type trial struct {
	template     string
	reset, timed process
}

func (l *lab) prepare(ctx context.Context, s side) (trial, error) {
	template, err := l.template(ctx, s.prepare)
	if err != nil {
		return trial{}, err
	}
	return l.trialOn(ctx, template, s.timed)
}

func (l *lab) trialOn(ctx context.Context, template string, s step) (trial, error) {
	reset, resetErr := l.process(ctx, psql("reset.sql", nil, "-v", "template="+template), "postgres")
	timed, timedErr := l.process(ctx, s, runDatabase)
	return trial{template, reset, timed}, errors.Join(resetErr, timedErr)
}

// identity is equal for equal steps or sides.
func identity(v any) string { return fmt.Sprintf("%#v", v) }

// template returns a database on which the steps have run, vacuumed and analysed.
// It starts from a copy of the template that has gone furthest through them.
func (l *lab) template(ctx context.Context, steps []step) (string, error) {
	origin, done := "template1", 0
	for n := range len(steps) + 1 {
		if name, ok := l.templates[identity(steps[:n])]; ok {
			origin, done = name, n
		}
	}
	if done == len(steps) {
		return origin, nil
	}
	l.databases++
	name := fmt.Sprint("start_", l.databases)
	if err := l.query(ctx, "postgres", "CREATE DATABASE "+name+" TEMPLATE "+origin+" STRATEGY file_copy"); err != nil {
		return "", err
	}
	for _, s := range steps[done:] {
		if err := l.take(ctx, s, name); err != nil {
			return "", err
		}
	}
	l.templates[identity(steps)] = name
	return name, l.query(ctx, name, "VACUUM ANALYZE")
}

// take runs a step that is not timed.
func (l *lab) take(ctx context.Context, s step, database string) error {
	if s.fills {
		return l.fill(ctx, s.upstream, s.feed.(staff))
	}
	p, err := l.process(ctx, s, database)
	if err == nil {
		_, err = p.run(ctx)
	}
	return err
}

// query runs a statement, and scans its one row if there is anything to scan it into.
func (l *lab) query(ctx context.Context, database, sql string, into ...any) error {
	conn, err := pgx.Connect(ctx, l.url(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if len(into) == 0 {
		_, err = conn.Exec(ctx, sql)
		return err
	}
	return conn.QueryRow(ctx, sql).Scan(into...)
}
