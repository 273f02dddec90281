// Package scheduler runs streams unattended. Each run and each webhook is a job in River's tables, within the couplet schema,
// so any number of processes share the work and none of it is lost with one of them.
//
// A stream with a schedule always has one job that is not finished: finishing it queues the next, in one transaction.
// That job is what makes a run that was missed happen, and happen once.
package scheduler

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/pg/session"
)

const (
	schema      = "couplet"
	runQueue    = "runs"
	noticeQueue = "notices"
	// takeoverQueue has a worker of its own, so that a takeover waits for no run or webhook.
	takeoverQueue = "takeovers"
	// maxListed is the most jobs that River lists at once. A stream has only a few unfinished.
	maxListed = 10_000
)

// Options configure a [Scheduler].
type Options struct {
	Log *slog.Logger
	// OnRun is called after each run of this process.
	OnRun func(*couplet.Report)
}

// Scheduler runs the streams of one configuration.
type Scheduler struct {
	Options
	client   *couplet.Client
	settings couplet.ServiceSettings
	streams  map[string]couplet.StreamOutline
	// runKinds has the job kinds of this configuration's runs.
	runKinds map[string]bool
	pool     *pgxpool.Pool
	queue    *river.Client[pgx.Tx]
	// activeJobs maps each attempt that this process is running to its job's ID.
	activeJobs sync.Map
	// lastContact is when the database last answered, in Unix nanoseconds.
	lastContact atomic.Int64
}

// New prepares the database for the configuration, and starts nothing.
func New(ctx context.Context, client *couplet.Client, settings couplet.ServiceSettings, opts Options) (s *Scheduler, err error) {
	s = &Scheduler{Options: opts, client: client, settings: settings, streams: map[string]couplet.StreamOutline{}, runKinds: map[string]bool{}}
	workers := river.NewWorkers()
	river.AddWorker(workers, &takeoverWorker{Scheduler: s})
	for _, o := range settings.Streams {
		run := runJob{Stream: o.Name}
		s.streams[o.Name], s.runKinds[run.Kind()] = o, true
		river.AddWorkerArgs(workers, run, &runWorker{Scheduler: s})
		river.AddWorkerArgs(workers, Notice{Stream: o.Name}, &noticeWorker{Scheduler: s})
	}
	if s.pool, err = connect(ctx, s.settings.Database); err != nil {
		return nil, err
	}
	s.queue, err = river.NewClient(riverpgxv5.New(s.pool), &river.Config{
		Schema: schema, Workers: workers, Logger: warningsOnly(opts.Log),
		Queues: map[string]river.QueueConfig{
			runQueue: {MaxWorkers: s.settings.Workers}, noticeQueue: {MaxWorkers: 1}, takeoverQueue: {MaxWorkers: 1, FetchPollInterval: tick},
		},
		// Other configurations may use the same database.
		FetchOnlyKnownKinds: true,
		// LISTEN does not work through a pooler in transaction mode.
		PollOnly: true, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: -1, SoftStopTimeout: s.settings.Drain,
		// River's rescue goes by a job's age, and discards the jobs of other configurations. The leases replace it.
		RescueStuckJobsAfter: math.MaxInt64,
		// The run history is the record. These tables stay too small to need reindexing.
		CompletedJobRetentionPeriod: 10 * time.Minute, ReindexerSchedule: river.NeverSchedule(),
	})
	if err == nil {
		err = s.install(ctx)
	}
	if err != nil {
		s.pool.Close()
		return nil, err
	}
	s.lastContact.Store(time.Now().UnixNano())
	return s, nil
}

// connect makes a pool whose transactions the server ends once they have been idle for a lease. Otherwise one that a lost machine
// left open would keep its locks on the queue for hours. A pooler's sessions have another PID, and are left alone since they are shared.
func connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	plain, err := session.Connections(url)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	config := plain.Config()
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT set_config('idle_in_transaction_session_timeout', $1, false) WHERE pg_backend_pid() = $2::bigint",
			fmt.Sprint(lease.Milliseconds()), conn.PgConn().PID())
		return err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// Close closes the connections. Call it after [Scheduler.Run] has returned.
func (s *Scheduler) Close() { s.pool.Close() }

// Run works until ctx ends, and then until the active runs have finished or the drain timeout has passed.
func (s *Scheduler) Run(ctx context.Context) {
	for err := s.queue.Start(ctx); err != nil; err = s.queue.Start(ctx) {
		if !sleep(ctx, tick) {
			return
		}
		s.Log.Error("the queue cannot start", "error", err)
	}
	var background sync.WaitGroup
	// The heartbeat outlasts ctx, or other processes would take the draining runs for dead.
	alive, drained := context.WithCancel(context.WithoutCancel(ctx))
	background.Go(func() { s.heartbeat(alive) })
	background.Go(func() { s.reconcileLoop(ctx) })
	for _, o := range s.streams {
		if o.Watched {
			background.Go(func() { s.watch(ctx, o.Name) })
		}
	}
	<-s.queue.Stopped()
	drained()
	background.Wait()
}

// Ready reports whether the database has answered lately.
func (s *Scheduler) Ready() bool { return s.sinceContact() < 3*tick }

func (s *Scheduler) sinceContact() time.Duration {
	return time.Since(time.Unix(0, s.lastContact.Load()))
}

// kind gives each stream kinds of job of its own, so that a process fetches only what its configuration has.
// The name is hashed because River allows few characters in a kind.
func kind(prefix, stream string) string {
	return fmt.Sprintf("%s_%.12x", prefix, sha256.Sum256([]byte(stream)))
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// warningsOnly drops River's routine log messages.
func warningsOnly(log *slog.Logger) *slog.Logger { return slog.New(warningHandler{log.Handler()}) }

type warningHandler struct{ slog.Handler }

func (warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
