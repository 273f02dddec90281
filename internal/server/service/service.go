// Package service is couplet serve. It joins the scheduler, the console and the metrics behind one listener, and reloads the configuration.
package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/server/console"
	"github.com/couplet-db/couplet/internal/server/metrics"
	"github.com/couplet-db/couplet/internal/server/scheduler"
)

// Options say how to serve.
type Options struct {
	// Open reads the configuration, at the start and at each reload.
	Open   func() (*couplet.Client, error)
	Listen string
	Reload <-chan os.Signal
	Log    *slog.Logger
	// Out receives the console's address and any generated token, which must stay out of the log.
	Out io.Writer
}

type service struct {
	Options
	metrics *metrics.Metrics
	// token is generated, and used while the configuration has none.
	token string
	// running counts the generations that have not closed.
	running sync.WaitGroup

	mu      sync.Mutex
	current *generation
}

// generation is the client, scheduler and console for one version of the configuration. A reload starts a new one.
type generation struct {
	client    *couplet.Client
	streams   []couplet.StreamOutline
	scheduler *scheduler.Scheduler
	console   http.Handler
	// users counts the requests in progress, and the service while the generation is current.
	users sync.WaitGroup
	stop  context.CancelFunc
	// drained is closed once the scheduler has no run left.
	drained chan struct{}
}

// Run serves until ctx ends, and then drains.
func Run(ctx context.Context, opts Options) error {
	listener, err := net.Listen("tcp", opts.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	s := &service{Options: opts}
	s.metrics = metrics.New(func(fn func(*couplet.Client, []couplet.StreamOutline)) {
		s.use(func(g *generation) { fn(g.client, g.streams) })
	})
	if err := s.load(ctx, listener.Addr()); err != nil {
		return err
	}
	server := &http.Server{
		Handler: s.routes(ctx), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	s.Log.Info("serving", "address", listener.Addr().String(), "streams", len(s.current.client.Streams()))
	for err == nil && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case err = <-failed:
		case <-s.Reload:
			if err := s.load(ctx, listener.Addr()); err != nil {
				s.Log.Error("the configuration was not reloaded, and the old one stays", "error", err)
			} else {
				s.Log.Info("reloaded", "streams", len(s.current.client.Streams()))
			}
		}
	}
	s.Log.Info("draining")
	s.current.stop()
	<-s.current.drained
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if server.Shutdown(closing) != nil {
		err = errors.Join(err, server.Close())
	}
	s.current.users.Done()
	s.running.Wait()
	s.Log.Info("stopped")
	return err
}

// load reads the configuration and starts a new generation. The previous one drains in the background.
func (s *service) load(ctx context.Context, address net.Addr) error {
	client, err := s.Open()
	if err != nil {
		return err
	}
	settings, err := client.ServiceSettings()
	g := &generation{client: client, streams: settings.Streams, drained: make(chan struct{})}
	if err == nil && s.current != nil {
		err = checkTables(ctx, client)
	}
	if err == nil {
		g.scheduler, err = scheduler.New(ctx, client, settings, scheduler.Options{Log: s.Log, OnRun: s.metrics.Observe})
	}
	if err != nil {
		client.Close()
		return err
	}
	if s.current == nil {
		fmt.Fprintf(s.Out, "console: http://%s\n", address)
	}
	if len(settings.Tokens) == 0 {
		if s.token == "" {
			s.token = rand.Text()
			fmt.Fprintf(s.Out, "token:   %s\n", s.token)
		}
		settings.Tokens = map[string]string{s.token: ""}
	}
	g.console = console.New(client, g.scheduler, console.Options{Settings: settings, Log: s.Log, Metrics: s.metrics.Handler()})

	ctx, g.stop = context.WithCancel(ctx)
	g.users.Add(1)
	s.running.Go(func() {
		g.scheduler.Run(ctx)
		close(g.drained)
		g.users.Wait()
		g.scheduler.Close()
		client.Close()
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.current; old != nil {
		old.stop()
		old.users.Done()
	}
	s.current = g
	return nil
}

// use calls fn with the current generation, which stays open meanwhile.
func (s *service) use(fn func(*generation)) {
	s.mu.Lock()
	g := s.current
	g.users.Add(1)
	s.mu.Unlock()
	defer g.users.Done()
	fn(g)
}

func (s *service) routes(serving context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		s.use(func(g *generation) {
			switch {
			case serving.Err() != nil:
				http.Error(w, "draining", http.StatusServiceUnavailable)
			case !g.scheduler.Ready():
				http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			default:
				fmt.Fprintln(w, "ok")
			}
		})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.use(func(g *generation) { g.console.ServeHTTP(w, r) })
	})
	return mux
}

// checkTables keeps a configuration that does not match the database from replacing one that works.
func checkTables(ctx context.Context, client *couplet.Client) error {
	findings, err := client.Check(ctx, couplet.CheckOptions{TablesOnly: true})
	var problems couplet.ConfigError
	for _, f := range findings {
		problems.Addf(f.Line, "%s", f.Message)
	}
	return errors.Join(err, problems.OrNil())
}
