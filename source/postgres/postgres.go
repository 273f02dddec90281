// Package postgres extracts a table or a query from a PostgreSQL server.
package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

const connectTimeout = 30 * time.Second

// errInvalidURL does not quote the connection string, which may hold a password.
var errInvalidURL = errors.New("postgres is not a valid connection string; write it like postgres://user:password@host:5432/name, " +
	"with any @ / ? # or % in the password percent-encoded")

// Open does not connect yet. The data set is a [source.Incremental] if opts has a cursor or an updates query.
func Open(_ context.Context, url string, opts database.Options) (source.DataSet, error) {
	opts, err := opts.Resolve()
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(url)
	// An @ in these is the end of a password that was not encoded, and messages name them.
	if err != nil || url == "" || strings.Contains(config.Database, "@") || strings.LastIndex(config.Host, "@") > 0 && config.Host[0] != '/' {
		return nil, errInvalidURL
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	// PGTZ is this process's zone, which must not decide what a query means.
	delete(config.RuntimeParams, "timezone")
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "couplet source"
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	return database.New(&backend{config: config, opts: opts}, opts), nil
}

type backend struct {
	config *pgx.ConnConfig
	opts   database.Options
	// shape is nil until Discover.
	shape *shape
	// timed is set if the cursor is a time or a date.
	timed bool
	// leader holds the snapshot from Observe until Read.
	leader *snapshot

	mu     sync.Mutex
	conns  []*conn
	closed bool
}

func (b *backend) Table() string { return b.shape.from }

func (b *backend) Close() error {
	b.mu.Lock()
	b.closed = true
	conns := slices.Clone(b.conns)
	b.mu.Unlock()

	var all sync.WaitGroup
	for _, c := range conns {
		all.Go(c.abort)
	}
	all.Wait()
	return nil
}
